"""A ranked pool, and its files."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from foldkiln.campaign import casp
from foldkiln.campaign.job import Job
from foldkiln.campaign.model_files import Finished, to_model_cif, with_confidence
from foldkiln.campaign.plans import Submission
from foldkiln.campaign.reports import ranking_report
from foldkiln.rows import Table, to_tsv
from foldkiln.runtime.models import load_ligands, load_model
from foldkiln.v1 import campaign_pb2, inference_pb2
from foldkiln.v1.common_pb2 import Model, Rows


@dataclass(eq=False)
class Entry:
    """A model's progress through the funnel."""

    model: Model
    status: str = "ok"
    simulated_ps: float = 0.0
    frames: list[Rows] = field(default_factory=list)
    notes: Sequence[str] = ()
    engine: str = ""
    parts: dict[str, float] = field(default_factory=dict)
    terms: dict[str, float] = field(default_factory=dict)
    numbers: Sequence[str] = ()
    error_nm: NDArray = field(default_factory=lambda: np.zeros(0))

    @property
    def score(self) -> float:
        return self.parts.get("score", math.nan)


def written(
    job: Job,
    signals: str,
    entries: Sequence[Entry],
    distinct: Sequence[Entry],
    submission: Submission,
    notes: list[str],
) -> campaign_pb2.Results:
    """`entries` are in the pool's order, and `distinct` has the scored ones that copy no better one, best first."""
    scored = [entry for entry in entries if entry.parts]
    ranked = sorted(
        entries, key=lambda own: (not own.parts, math.isnan(own.score), -np.nan_to_num(own.score), own.model.name)
    )
    winner, results = ranked[0], campaign_pb2.Results()
    results.files["residue_errors.tsv"] = job.store.put(_error_rows(job, signals, scored))
    table = Table.of(
        {
            "rank": place,
            "model": entry.model.name,
            "score": entry.score,
            "status": entry.status,
            "simulated_ps": entry.simulated_ps,
            **{name: entry.parts.get(name) for name in scored[0].parts},
            "notes": "; ".join(entry.notes),
        }
        for place, entry in enumerate(ranked, 1)
    )
    for entry in ranked:
        score = None if math.isnan(entry.score) else entry.score
        results.ranking.add(model=entry.model, score=score, status=entry.status, simulated_ps=entry.simulated_ps)
        results.versions.update({"gromacs": entry.engine} if entry.engine else {})
    if not math.isnan(winner.score):
        results.notes.append(f"The best of {len(ranked)} is {winner.model.name}, with a score of {winner.score:.3f}.")
    if troubled := [entry for entry in ranked if entry.status != "ok"]:
        results.notes.append(f"{len(troubled)} had trouble, such as {troubled[0].model.name}: {troubled[0].status}.")
    if ligands := load_ligands(job.store, winner.model):
        notes = [*notes, f"Only the protein was scored. best.pdb keeps the rest: {ligands}."]
    results.notes.extend(notes)

    best = Finished(load_model(job.store, winner.model), winner.error_nm, "the best of the pool")
    heated = {entry.model.name: Table.from_rows(entry.frames) for entry in ranked if entry.frames}
    rows = {entry: row for row, entry in enumerate(ranked)}
    rivals = sorted(rows[entry] for entry in distinct[1:] if not math.isnan(entry.score) and entry is not winner)
    leads = {name: own - ranked[rivals[0]].terms[name] for name, own in winner.terms.items()} if rivals else {}
    estimates = [
        casp.Estimate(own.model.name, own.score, own.parts.get("interface", math.nan), own.numbers, own.error_nm)
        for own in ranked
    ]
    texts = {
        "ranking.tsv": to_tsv(table),
        "best.pdb": with_confidence(best, ligands),
        "best.cif": to_model_cif(
            best, ligands, winner.parts["static_score"] if math.isnan(winner.score) else winner.score
        ),
        "casp.qa": casp.quality(casp.header(job.store, winner.model, submission), estimates),
        "report.html": ranking_report(
            table,
            best,
            rivals,
            leads,
            {ranked[row].model.name: ranked[row].error_nm for row in [0, *rivals[:2]]},
            {name: frames.numbers() for name, frames in heated.items()},
            results.notes,
        ),
    }
    if heated:
        texts["frames.tsv"] = "".join(
            to_tsv(frames | {"model": [name] * len(frames["model"])}, header=not place)
            for place, (name, frames) in enumerate(heated.items())
        )
    results.files.update({name: job.put(text) for name, text in texts.items()})
    return results


def _error_rows(job: Job, signals: str, scored: Sequence[Entry]) -> Iterator[bytes]:
    """On the way, the entries get their errors."""
    estimates = job.client.inference.EstimateErrors(inference_pb2.EstimateErrorsRequest(signals=signals))
    numbers: dict[tuple[str, ...], tuple[str, ...]] = {}
    for entry, errors in zip(scored, estimates, strict=True):
        # A pool's models mostly share their numbering, which is then kept once.
        entry.numbers, entry.error_nm = numbers.setdefault(own := tuple(errors.numbers), own), np.array(errors.error_nm)
        rows = {
            "model": [entry.model.name] * len(own),
            "chain": errors.chains,
            "residue": own,
            "error_angstrom": (10 * entry.error_nm).round(2).tolist(),
        }
        yield to_tsv(rows, header=entry is scored[0]).encode()
