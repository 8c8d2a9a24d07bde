"""The reports of `rank`, `refine` and `campaign`."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from foldkiln.campaign.model_files import Finished
from foldkiln.report import plots
from foldkiln.report.page import Link, Section, Trace, render
from foldkiln.rows import Table

if TYPE_CHECKING:
    from foldkiln.campaign.start import Start

# Out of fold, how far the gap in GDT_TS between two of a pool's best models lies from the gap in their scores.
GAP_ERROR = 0.12
_CURVES = 8
_STABILITY = {
    "start_rmsd_angstrom": "Cα RMSD to the start, Å",
    "contacts_retained": "Contacts kept",
    "dssp_retained": "Secondary structure kept",
}
_TERMS = {
    "consensus": "agreement with the pool's best models",
    "contact": "contact areas",
    "orientation": "backbone orientations",
    "torsion": "torsion angles",
    "goap": "the GOAP potential",
    "doop": "the DOOP potential",
    "ddfire": "the dDFIRE potential",
    "clashes": "clashes",
    "rama_outliers": "Ramachandran outliers",
    "plddt": "the predictor's pLDDT",
    "heat": "stability under heat",
    "coverage": "coverage of the target",
}


def ranking_report(
    table: Table,
    best: Finished,
    rivals: Sequence[int],
    leads: Mapping[str, float],
    errors_nm: Mapping[str, NDArray],
    heated: Mapping[str, Mapping[str, NDArray]],
    notes: Sequence[str],
) -> str:
    """`rivals` are the rows of the scored models that copy no better one, and `leads` the winner's over the first."""
    why = [*notes, *_sureness(table, rivals)]
    if reasons := [_TERMS[name] for name in sorted(leads, key=lambda name: -leads[name])[:2] if leads[name] > 0]:
        why.insert(1, f"It beat the runner-up, {table['model'][rivals[0]]}, mainly on {' and on '.join(reasons)}.")
    lead = plots.bars("Its lead over the runner-up, in logits", {name: round(own, 3) for name, own in leads.items()})
    errors = {name: (np.arange(1, len(own) + 1), 10 * own) for name, own in errors_nm.items()}
    scores = {"score": (table["rank"], table["score"])}
    return render(
        f"Ranking of {len(table['model'])} model{'s' * (len(table['model']) > 1)}",
        [
            Section("The winner", why, figures=[lead], trace=_trace(best)),
            Section("Every model", ["A score is the expected GDT_TS. Click a heading to sort."], table),
            Section(
                "Scores and errors",
                figures=[
                    plots.dots("Scores", scores, "rank", "expected GDT_TS"),
                    plots.lines("The best models' expected errors", errors, "residue, in file order", "Cα error, Å"),
                ],
            ),
            Section("Stability under heat", [] if heated else ["No model was heated."], figures=_curves(heated)),
        ],
    )


def refinement_report(
    start: "Start", models: Sequence[Finished], snapshots: Mapping[str, Any], notes: Sequence[str]
) -> str:
    def moved_angstrom(model: Finished) -> NDArray:
        origin = start.given if len(model.structure) == len(start.given) else start.sound.structure
        return 10 * np.linalg.norm(model.structure.ca - origin.ca, axis=1)

    table = Table.of(
        {
            "model": Link(f"refined_{number}.pdb", f"refined_{number}.pdb"),
            "origin": model.origin,
            "moved_rmsd_angstrom": round(math.sqrt(np.mean(moved_angstrom(model) ** 2)), 2),
            "mean_confidence": round(model.confidence.mean(), 1),
        }
        for number, model in enumerate(models, 1)
    )
    numbers = {name: np.asarray(snapshots[name]) for name in ("time_ps", "p_improved", "weight", *_STABILITY)}
    runs = {
        f"run {run}": {name: values[snapshots["run"] == run] for name, values in numbers.items()}
        for run in np.unique(snapshots["run"])
    }
    why = [
        f"refined_1.pdb is {models[0].origin}. It lies {table['moved_rmsd_angstrom'][0]} Å from the start.",
        *notes,
        f"By the classifier's probabilities, {np.mean(snapshots['p_improved']):.0%} of the single frames are better "
        f"than the start and {np.mean(snapshots['p_decreased']):.0%} are worse. An average is usually better than its "
        "frames, but no refinement is sure to gain.",
    ]
    residues = np.arange(1, len(models[0].structure) + 1)
    by_residue = [
        plots.lines(title, {"refined_1.pdb": (residues, values)}, "residue, in file order", unit)
        for title, values, unit in (
            ("How far it moved", moved_angstrom(models[0]), "Cα, Å"),
            ("Confidence", models[0].confidence, "0-100"),
        )
    ]
    return render(
        f"Refinement of {start.model.name}",
        [
            Section("The recommended model", why, figures=by_residue, trace=_trace(models[0])),
            Section("The five models", table=table),
            Section("The runs", figures=_curves(runs, {"p_improved": "Probability of improved", **_STABILITY})),
        ],
    )


def campaign_report(summary: Table, files: Mapping[str, str], notes: Sequence[str]) -> str:
    targets = summary["target"]
    linked = [Link(name, path) if (path := f"{name}/report.html") in files else name for name in targets]
    measures = {
        "score": "The winners' scores",
        "gdt_ts_loss": "GDT_TS lost by the pick",
        "gdt_ha_gain": "GDT_HA gained",
    }
    figures = [
        plots.bars(title, {name: own for name, own in zip(targets, summary[column], strict=True) if own is not None})
        for column, title in measures.items()
    ]
    opening = f"{summary['status'].count('ok')} of {len(targets)} targets finished. A name leads to its own report."
    return render(
        "Campaign",
        [Section("Targets", [opening, *notes], {**summary, "target": linked}), Section("Figures", figures=figures)],
    )


def _sureness(table: Table, rivals: Sequence[int]) -> list[str]:
    if not rivals:
        return ["There is no other model to compare it with, and a lone model's score is only a rough guide."]
    gaps = [table["score"][0] - table["score"][row] for row in rivals]
    chance = NormalDist(0, GAP_ERROR).cdf(gaps[0])
    return [
        f"It leads by {gaps[0]:.3f}. On the benchmark's pools such gaps are off by about {GAP_ERROR}, so the chance "
        f"that it really is better than the runner-up is {'over 90%' if chance > 0.9 else f'about {chance:.0%}'}. "
        f"Other distinct models within that margin: {sum(gap < GAP_ERROR for gap in gaps)}."
    ]


def _curves(runs: Mapping[str, Mapping[str, NDArray]], titles: Mapping[str, str] = _STABILITY) -> list[str]:
    timed = not any(np.isnan(frames["time_ps"]).any() for frames in runs.values())
    shown = list(runs.items())[:_CURVES]
    return [
        plots.lines(
            title,
            {name: (own["time_ps"] if timed else np.arange(len(own[column])), own[column]) for name, own in shown},
            "ps" if timed else "frame",
            "",
        )
        for column, title in titles.items()
    ]


def _trace(model: Finished) -> Trace:
    return Trace(model.structure.ca, model.structure.linked, model.confidence)
