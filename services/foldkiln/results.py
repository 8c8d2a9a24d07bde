"""What the Python API's verbs return."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from foldkiln.rows import Table


@dataclass(frozen=True)
class Output:
    """The files that a verb wrote."""

    folder: Path
    files: list[str]  # relative to the folder
    notes: list[str]

    def table(self, name: str) -> Table:
        return Table.read(self.folder / name)


class Reported(Output):
    """An output with one main table and a report."""

    main_table: ClassVar[str]

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def to_pandas(self) -> Any:
        """The main table as a data frame; needs pandas."""
        return self.table(self.main_table).to_pandas()


@dataclass(frozen=True)
class RankedModel:
    rank: int
    model: str
    score: float  # NaN if it has none
    status: str
    simulated_ps: float
    parts: dict[str, float]
    notes: str


class Ranking(Reported):
    main_table = "ranking.tsv"

    @property
    def models(self) -> list[RankedModel]:
        """Best first."""
        own = ("model", "score", "status", "simulated_ps", "notes")
        return [
            RankedModel(rank=int(row.pop("rank")), **{name: row.pop(name) for name in own}, parts=row)
            for row in self.table(self.main_table).rows()
        ]

    @property
    def best(self) -> Path:
        return self.folder / "best.pdb"


class Refinement(Reported):
    main_table = "snapshots.tsv"

    @property
    def models(self) -> list[Path]:
        """The recommended one first."""
        return [self.folder / f"refined_{number}.pdb" for number in range(1, 6)]

    @property
    def best(self) -> Path:
        return self.models[0]


@dataclass(frozen=True)
class TargetSummary:
    """Numbers that do not apply are NaN."""

    target: str
    status: str
    models: float
    best_model: str
    score: float
    simulated_ps: float
    gdt_ts_loss: float
    gdt_ha_gain: float


class Campaign(Reported):
    main_table = "summary.tsv"

    @property
    def targets(self) -> list[TargetSummary]:
        return [TargetSummary(**row) for row in self.table(self.main_table).rows()]


class Training(Output):
    @property
    def classifier(self) -> str:
        """NAME@VERSION, as `refine` and `select` take it."""
        return json.loads((self.folder / "run.json").read_bytes())["versions"]["classifier"]

    @property
    def card(self) -> dict[str, Any]:
        return json.loads((self.folder / "card.json").read_bytes())
