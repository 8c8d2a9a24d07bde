"""CASP's QA and TS formats, which differ by round."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foldkiln.campaign.model_files import Finished
from foldkiln.campaign.plans import CASP_WORD, Submission
from foldkiln.inputs import stem
from foldkiln.limits import MAX_RESIDUES
from foldkiln.runtime.store import Store
from foldkiln.structure.read import unpack
from foldkiln.structure.write import to_pdb
from foldkiln.v1.common_pb2 import Model

# Up to this round, errors are in Å. After it, B-factors hold 0-100 and QA has no residues.
_LAST_IN_ANGSTROM = 14


class Estimate(NamedTuple):
    name: str
    score: float  # NaN if there is none
    interface: float
    numbers: Sequence[str]  # each residue's number
    error_nm: NDArray


def header(store: Store, model: Model, submission: Submission) -> Submission:
    """With the model's own TARGET, if none is given."""
    if not submission.casp_target:
        found = re.search(rf"^TARGET +({CASP_WORD})\s", unpack(store.get(model.digest)), re.MULTILINE)
        return submission.model_copy(update={"casp_target": found[1] if found else "T0000"})
    return submission


def structures(submission: Submission, models: Sequence[Finished]) -> str:
    lines = _opening("TS", submission, "restrained MD, with the snapshots chosen by a classifier and averaged")
    for number, model in enumerate(models, 1):
        values = 10 * model.error_nm if submission.casp_round <= _LAST_IN_ANGSTROM else model.confidence
        records = re.findall(r"^(?:ATOM.*|TER)", to_pdb(model.labelled(values)), re.MULTILINE)
        lines += [f"MODEL {number}", "PARENT N/A", *records, "END"]
    return "\n".join([*lines, ""])


def quality(submission: Submission, estimates: Sequence[Estimate]) -> str:
    """`estimates` go from best to worst."""
    stems = [re.sub(r"[^!-~]", "_", stem(own.name)) for own in estimates]
    counts = Counter(stems)
    names = [name if counts[name] == 1 else f"{name}_{place}" for place, name in enumerate(stems, 1)]
    scores = [f"{np.nan_to_num(own.score):.4f}" for own in estimates]
    early = submission.casp_round <= _LAST_IN_ANGSTROM
    length = _target_length(estimates) if early else 0
    mode = submission.casp_qmode or (2 if length else 1)
    if mode == 3:
        records = [" ".join(names[:5])]
    elif mode == 2 and length:
        records = [
            " ".join([*record, *_errors(own, length)]) for *record, own in zip(names, scores, estimates, strict=True)
        ]
    else:
        mode, interfaces = (
            1,
            ["" if early else " X" if np.isnan(own.interface) else f" {own.interface:.4f}" for own in estimates],
        )
        records = list(map("{} {}{}".format, names, scores, interfaces))
    opening = _opening("QA", submission, "statistical potentials, weighted consensus and stability at 500 K")
    return "\n".join([*opening, f"MODEL {submission.casp_stage}", f"QMODE {mode}", *records, "END", ""])


def _opening(kind: str, submission: Submission, method: str) -> list[str]:
    return [
        f"PFRMAT {kind}",
        f"TARGET {submission.casp_target}",
        f"AUTHOR {submission.casp_author}",
        f"METHOD foldkiln: {method}",
    ]


def _target_length(estimates: Sequence[Estimate]) -> int:
    """The highest residue number, if the numbers are places in one chain as CASP's are, and else 0."""
    numbers = {number for own in estimates for number in own.numbers}
    if all(len(set(own.numbers)) == len(own.numbers) for own in estimates) and all(
        number.isdecimal() and 0 < int(number) <= MAX_RESIDUES for number in numbers
    ):
        return max(map(int, numbers))
    return 0


def _errors(estimate: Estimate, length: int) -> list[str]:
    known = dict(zip(map(int, estimate.numbers), estimate.error_nm, strict=True))
    return [f"{10 * known[number]:.2f}" if number in known else "X" for number in range(1, length + 1)]
