"""One self-contained HTML page. Everything that it is given is shown as text."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape

lazy import numpy as np
lazy from matplotlib.figure import Figure

from sparsekit.io.streams import PathLike
from sparsekit.io.text import write_lines

_STYLE = """
body { font: 15px/1.5 system-ui, "Noto Sans", "Noto Sans Devanagari", "Nirmala UI", sans-serif; color: #1c2430;
       background: #fff; max-width: 1100px; margin: 2em auto; padding: 0 1em }
h2 { border-bottom: 1px solid #ccd; margin-top: 1.8em }
.wide { overflow-x: auto; margin: 1em 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25em .8em; border-bottom: 1px solid #e3e6ee; text-align: left }
.grid th, .grid td { padding: .1em .25em; font-size: 12px; text-align: center; min-width: 1.5em;
                     border: 1px solid #eee }
.grid th { font-size: 14px }
.warning { background: #fff2cc; border-left: 5px solid #e0a400; padding: .6em 1em }
figure { margin: 1em 0 } img { max-width: 100% } figcaption { color: #556 } summary { cursor: pointer }
"""


class Page:
    """A report on one corpus. One on synthetic speech says so at the top."""

    def __init__(self, title: str, corpus: str) -> None:
        self.corpus = corpus
        self._title = escape(f"{title}: {corpus}")
        self._parts: list[str] = []
        if corpus.startswith("synthetic"):
            self.warning(
                "This run used SYNTHETIC speech from espeak-ng. Its figures say nothing about real speech: for that, "
                "run the recipe again with --corpus DIR (--corpus an4 downloads AN4), or with --data DIR."
            )

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def warning(self, text: str) -> None:
        self._parts.append(f'<p class="warning">{escape(text)}</p>')

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        body = "".join(f"<tr>{_cells('td', row)}</tr>" for row in rows)
        self._parts.append(f'<div class="wide"><table><tr>{_cells("th", header)}</tr>{body}</table></div>')

    def count_grid(self, title: str, labels: Sequence[str], counts: np.ndarray, *, is_open: bool) -> None:
        """A square table of counts, shaded by each row's shares. It is HTML, so the browser draws any script."""
        rows = []
        for label, row in zip(labels, counts.tolist(), strict=True):
            total = max(sum(row), 1)
            shade = '<td style="background:rgba(60,130,230,{:.2f})">{}</td>'
            cells = (shade.format(0.75 * (count / total) ** 0.5, count) if count else "<td></td>" for count in row)
            rows.append(f"<tr>{_cells('th', [label])}{''.join(cells)}</tr>")
        table = f'<table class="grid"><tr>{_cells("th", ["", *labels])}</tr>{"".join(rows)}</table>'
        summary = f"<summary>{escape(title)}</summary>"
        self._parts.append(f'<details{" open" * is_open}>{summary}<div class="wide">{table}</div></details>')

    def figure(self, figure: Figure, caption: str) -> None:
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=110)
        source, text = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}", escape(caption)
        self._parts.append(f'<figure><img src="{source}" alt="{text}"><figcaption>{text}</figcaption></figure>')

    def write(self, path: PathLike) -> None:
        head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{self._title}</title>'
        start = f'<!DOCTYPE html><html lang="en"><head>{head}<style>{_STYLE}</style></head><body>'
        write_lines(path, [start, f"<h1>{self._title}</h1>", *self._parts, "</body></html>"])


def _cells(tag: str, values: Iterable[object]) -> str:
    return "".join(f"<{tag}>{escape(str(value))}</{tag}>" for value in values)
