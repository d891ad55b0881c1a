"""Arguments that are either two tables or two single files."""

from sparsekit.errors import SparsekitError
from sparsekit.io.specifiers import is_table


def are_tables(source: str, target: str) -> bool:
    """Tell which they are."""
    if is_table(source) != is_table(target):
        raise SparsekitError(f"'{source}' and '{target}': give two tables (with 'ark:' or 'scp:') or two files")
    return is_table(source)
