"""Tab-separated tables with a header."""

from collections.abc import Iterator, Sequence

from sparsekit.errors import SparsekitError
from sparsekit.io.streams import PathLike
from sparsekit.io.text import read_lines


def read_tsv(path: PathLike, columns: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield (`path:line`, the named columns). A row is a line: Common Voice has quotes that never close."""
    rows = ((place, [cell.strip().strip('"') for cell in line.split("\t")]) for place, line in read_lines(path))
    place, cells = next(rows, (str(path), []))
    header = [cell.lower() for cell in cells]
    if missing := [name for name in columns if name not in header]:
        raise SparsekitError(
            f"{place}: has no column '{missing[0]}'; the first line must name the columns, with tabs between"
        )
    positions = [header.index(name) for name in columns]
    for place, cells in rows:
        if len(cells) <= max(positions):
            raise SparsekitError(
                f"{place}: has {len(cells)} of {len(header)} columns; keep each row on one line, with tabs"
            )
        yield place, [cells[position] for position in positions]
