"""A report is sections of sentences, plots, a structure and a table. Everything but the plots is escaped."""

import base64
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
from numpy.typing import NDArray

from foldkiln.rows import cell_text

_HERE = Path(__file__).parent


class Trace(NamedTuple):
    """A structure to show, coloured by confidence."""

    ca_nm: NDArray  # (n, 3)
    linked: NDArray  # (n,)
    confidence: NDArray  # (n,), from 0 to 100

    def for_viewer(self) -> list[list[float]]:
        """In Å, with the widest side towards the reader."""
        centred = 10 * (self.ca_nm - self.ca_nm.mean(axis=0)).astype(float)
        axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
        turned = centred @ (axes * [1, 1, np.linalg.det(axes)])
        return np.column_stack([turned, self.confidence, self.linked]).round(1).tolist()


class Link(NamedTuple):
    """A table's cell that leads to another result."""

    text: str
    path: str


class Section(NamedTuple):
    title: str
    sentences: Sequence[str] = ()
    table: Mapping[str, Sequence[Any]] | None = None
    figures: Sequence[str] = ()  # from `plots`
    trace: Trace | None = None


def render(title: str, sections: Iterable[Section]) -> str:
    script = (_HERE / "page.js").read_text(encoding="utf-8")
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(_HERE), autoescape=True, trim_blocks=True)
    return environment.get_template("page.html.jinja").render(
        title=title,
        sections=sections,
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        rows=lambda table: zip(*table.values(), strict=True),
        cell_text=cell_text,
    )
