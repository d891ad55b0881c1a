"""Arguments that are either two tables or two single files."""

import os

from sparsekit.errors import SparsekitError
from sparsekit.io.specifiers import is_table


def are_tables(source: str, target: str) -> bool:
    """Tell which they are, and refuse to write over the source."""
    if is_table(source) != is_table(target):
        raise SparsekitError(f"'{source}' and '{target}': give two tables (with 'ark:' or 'scp:') or two files")
    read, written = (name.partition(":")[2].split(",") if is_table(name) else [name] for name in (source, target))
    for path in filter(os.path.isfile, written):
        if any(os.path.isfile(other) and os.path.samefile(path, other) for other in read):
            raise SparsekitError(f"{path}: is the input too; name a new file")
    return is_table(source)
