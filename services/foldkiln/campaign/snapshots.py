"""A start's trajectories: laid on it, measured, classified and averaged."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from foldkiln.campaign.choice import energy_merit, joint_merit, leaning
from foldkiln.campaign.job import Job
from foldkiln.campaign.start import Start
from foldkiln.files import chunks_of
from foldkiln.rows import Table, to_rows
from foldkiln.runtime.trajectories import open_trajectory
from foldkiln.structure.average import Mean, laid_on
from foldkiln.structure.match import match_residues, on_reference
from foldkiln.structure.model import Structure
from foldkiln.structure.trajectory import Frames, write_xtc
from foldkiln.structure.write import to_pdb
from foldkiln.v1.common_pb2 import Model, Trajectory
from foldkiln.v1.featurization_pb2 import Sources
from foldkiln.v1.inference_pb2 import Classes, ClassifyRunsRequest, RunFrames, RunStart

# What one request can hold.
_FRAMES_A_CALL = 200_000


@dataclass(frozen=True)
class Judged:
    """One run's frames."""

    features: dict[str, NDArray]
    classes: Classes

    @property
    def log_odds(self) -> NDArray:
        """Of improved against decreased."""
        return np.log(np.add(self.classes.p_improved, 1e-9) / np.add(self.classes.p_decreased, 1e-9))


def joined_features(runs: Sequence[Judged], last: int = 0) -> dict[str, NDArray]:
    """Of all the runs' frames in order, or of the `last` of each."""
    return {name: np.concatenate([run.features[name][-last:] for run in runs]) for name in runs[0].features}


def frame_merits(runs: Sequence[Judged], last: int = 0, lean: float = 0) -> NDArray:
    """Of the same frames as `joined_features`. Unfamiliar runs go by potentials alone."""
    features = joined_features(runs, last)
    if any(run.classes.unlike for run in runs):
        return energy_merit(features)
    return joint_merit(np.concatenate([run.log_odds[-last:] for run in runs]), features) + lean * leaning(features)


class Snapshots:
    """For trajectories that all have the topology of `example`."""

    def __init__(self, job: Job, start: Start, example: Trajectory) -> None:
        self._job, self._start, sound = job, start, start.sound.structure
        with open_trajectory(job.store, example) as (protein, _):
            self._index = match_residues(protein, sound)
        self._reference = np.full(protein.ca.shape, np.nan)
        self._reference[self._index[self._index >= 0]] = sound.ca[self._index >= 0]
        self._index[protein.types[self._index] != sound.types] = -1
        self._protein = _as_start(protein.moved(laid_on(protein.xyz[None], self._reference)[0]), sound, self._index)
        self.topology = Model(name=start.model.name, digest=job.put(to_pdb(self._protein)))

    def judged(self, trajectories: Sequence[Trajectory], classifier: str, interval_ps: float = 0) -> list[Judged]:
        """`interval_ps`, if given, replaces the files' own times."""
        runs = []
        for done, trajectory in enumerate(trajectories):
            self._job.report("scoring the frames", done / len(trajectories))
            parts = self._job.featurize(Sources(trajectories=[trajectory]), ["classifier"], self._start.model)
            tables = [Table.from_rows([part]).numbers() for part in parts]
            runs.append({name: np.concatenate([table[name] for table in tables]) for name in tables[0]})
            if interval_ps:
                runs[-1]["time_ps"] = interval_ps * np.arange(1, len(runs[-1]["time_ps"]) + 1)
        return list(map(Judged, runs, self._classes(runs, classifier)))

    def averaged(self, trajectories: Sequence[Trajectory], weights: Sequence[NDArray]) -> tuple[list[Mean], str]:
        """A mean for each set of weights, and the digest of all the frames as one XTC file."""
        means = [Mean(self._start.sound.structure) for _ in weights]

        def frames() -> Iterator[Frames]:
            done = 0
            for trajectory in trajectories:
                with open_trajectory(self._job.store, trajectory) as (_, chunks):
                    for time_ps, xyz in chunks:
                        xyz = laid_on(xyz, self._reference)
                        placed = on_reference(xyz.swapaxes(0, 1), self._index).swapaxes(0, 1)
                        for mean, weight in zip(means, weights, strict=True):
                            mean.add(placed, weight[done : done + len(xyz)])
                        yield Frames(np.where(np.isnan(time_ps), done + np.arange(len(xyz)), time_ps), xyz)
                        done += len(xyz)

        with tempfile.TemporaryDirectory(prefix="foldkiln-") as folder:
            write_xtc(Path(folder, "snapshots.xtc"), self._protein, frames())
            return means, self._job.store.put(chunks_of(Path(folder, "snapshots.xtc")))

    def _classes(self, runs: Sequence[dict[str, NDArray]], classifier: str) -> list[Classes]:
        (own,) = self._job.featurize(Sources(models=[self.topology]), ["classifier"])
        start = RunStart(features=own, residues=len(self._protein), score=self._start.alone.score)
        calls, room = [list[tuple[int, slice]]()], _FRAMES_A_CALL
        for number, run in enumerate(runs):
            for first in range(0, len(run["time_ps"]), _FRAMES_A_CALL):
                if (size := min(len(run["time_ps"]) - first, _FRAMES_A_CALL)) > room:
                    calls, room = [*calls, []], _FRAMES_A_CALL
                calls[-1].append((number, slice(first, first + size)))
                room -= size
        classes = [Classes() for _ in runs]
        for pieces in calls:
            tables = ({name: values[span] for name, values in runs[run].items()} for run, span in pieces)
            frames = [RunFrames(frames=[to_rows([], table)]) for table in tables]
            request = ClassifyRunsRequest(classifier=classifier, start=start, runs=frames)
            for (number, _), answer in zip(pieces, self._job.client.inference.ClassifyRuns(request).runs, strict=True):
                classes[number].MergeFrom(answer)
        return classes


def _as_start(protein: Structure, start: Structure, index: NDArray) -> Structure:
    """A trajectory's protein with the start's coordinates, and its names too if the start has every residue."""
    shared, xyz = index >= 0, protein.xyz.copy()
    xyz[index[shared]] = start.xyz[shared]
    named = start[shared][np.argsort(index[shared])] if shared.sum() == len(protein) else protein
    return named.moved(np.where(protein.present[..., None], xyz, np.nan))
