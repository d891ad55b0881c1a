"""Tables with a header, separated by tabs, commas or semicolons."""

import csv
import logging
import re
from collections.abc import Iterator, Mapping, Sequence

from sparsekit.errors import SparsekitError
from sparsekit.io.streams import PathLike
from sparsekit.io.text import read_lines

log = logging.getLogger(__name__)

_MOST_TITLE_LINES = 10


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


def read_sheet(
    path: PathLike, columns: Mapping[str, Sequence[str]], required: Sequence[str]
) -> list[tuple[str, dict[str, str]]]:
    """Read a CSV or TSV as spreadsheets save it: (`path:line`, cells by column) for each row that is not empty.

    `columns` lists the names that each may have, in lower-case letters only. Lines above the header are passed over.
    """
    lines = list(read_lines(path))
    first, delimiter, positions = _header(path, [line for _, line in lines[:_MOST_TITLE_LINES]], columns, required)
    reader = csv.reader((f"{line}\n" for _, line in lines[first:]), delimiter=delimiter, skipinitialspace=True)
    header, rows, done = next(reader), [], 1
    if unread := [name.strip() for at, name in enumerate(header) if name.strip() and at not in positions.values()]:
        log.warning("%s: these columns are not read: %s", path, ", ".join(unread))
    try:
        for cells in reader:
            place, has_break, done = lines[first + done][0], reader.line_num > done + 1, reader.line_num
            if any(cell.strip() for cell in cells[len(header) :]):
                raise SparsekitError(f"{place}: has more cells than the header; quote a cell that holds {delimiter!r}")
            cells += [""] * len(header)
            row = {name: cells[position].strip() for name, position in positions.items()}
            if has_break and any(delimiter in cell.partition("\n")[2] for cell in cells):
                raise SparsekitError(f"{place}: has a quote that takes in the next rows; close it, or double it")
            if any(cell.strip() for cell in cells) and cells[: len(header)] != header:
                rows.append((place, row))
    except csv.Error as error:
        raise SparsekitError(f"{lines[first + done][0]}: {error}; check its quotes") from None
    if not rows:
        raise SparsekitError(f"{path}: has no row under its header; add some")
    return rows


def _header(
    path: PathLike, lines: list[str], columns: Mapping[str, Sequence[str]], required: Sequence[str]
) -> tuple[int, str, dict[str, int]]:
    """The header's line, the delimiter, and each column's position. A lone column is read with commas."""
    for number, line in enumerate(lines):
        for delimiter in ",\t;|":
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
            names = [re.sub("[^a-zµμ]", "", cell.lower()) for cell in cells]  # µs must not pass for s
            found = {column: [name for name in known if name in names] for column, known in columns.items()}
            if all(found[column] for column in required):
                for name in (each[0] for each in found.values() if each and names.count(each[0]) > 1):
                    raise SparsekitError(f"{path}: has two columns named {name}; rename one")
                return number, delimiter, {column: names.index(each[0]) for column, each in found.items() if each}
    raise SparsekitError(
        f"{path}: has no header with the columns {' and '.join(required)}; name them in its first line"
    )
