"""Label a refinement's frames against the native, as training data."""

import io
import json

import numpy as np
import pyarrow
from pyarrow import parquet

from foldkiln.campaign.job import Job
from foldkiln.campaign.plans import RefinePlan
from foldkiln.campaign.start import assess
from foldkiln.recipes import resolve
from foldkiln.rows import Table
from foldkiln.runtime.trajectories import open_trajectory
from foldkiln.settings import fields_of
from foldkiln.signals import DATASET_FORMAT, FEATURE_VERSION
from foldkiln.structure.residues import CA
from foldkiln.v1 import campaign_pb2
from foldkiln.v1.common_pb2 import Model, Trajectory, TypedFile
from foldkiln.v1.featurization_pb2 import Sources

# DeepTrajectory's classes, by the change in GDT_TS from the start.
_CHANGE = 0.01


def labelled_frames(job: Job, target: campaign_pb2.Target, start: Model, refined: campaign_pb2.Results) -> str:
    """Store a Parquet file whose first row, of run 0, is the start as it was simulated, and whose others are frames."""
    topology = Model(name=start.name, digest=refined.files["topology.pdb"])
    snapshots = Trajectory(
        frames=TypedFile(digest=refined.files["snapshots.xtc"], suffix=".xtc"),
        topology=TypedFile(digest=topology.digest, suffix=".pdb"),
    )
    frames = Table.parse(job.store.get(refined.files["snapshots.tsv"]).decode())
    own = Table.from_rows(job.featurize(Sources(models=[topology])))
    labels = job.compare(Sources(models=[topology], trajectories=[snapshots]), target.native)
    with open_trajectory(job.store, snapshots) as (protein, chunks):
        ca_nm = np.concatenate([protein.ca[None], *(chunk.xyz[:, :, CA] for chunk in chunks)])
    # Rounding keeps a change of exactly 0.01 on the side that the paper puts it.
    change = np.round(np.array(labels["gdt_ts"]) - labels["gdt_ts"][0], 6)
    recipe = resolve(RefinePlan.checked(fields_of(target.refine)).recipe)
    constants = {
        "target": target.name.split("/")[0],
        "sequence": protein.sequence,
        "protocol": recipe.protocol,
        "start_score": assess(job, start).score,
    }
    table = pyarrow.table(
        {
            **{name: [value] * len(change) for name, value in constants.items()},
            "run": np.array([0, *frames["run"]], np.int16),
            "time_ps": np.array([0, *frames["time_ps"]], np.float32),
            **{name: np.array(own[name] + frames[name], np.float32) for name in own if name != "model"},
            **{name: np.array(labels[name], np.float32) for name in labels if name not in ("model", "time_ps")},
            "class": np.select([change >= _CHANGE, change >= -_CHANGE], ["improved", "unchanged"], "decreased"),
            "ca_pm": list(np.round(1000 * (ca_nm - protein.ca.mean(axis=0))).astype(np.int32).reshape(len(ca_nm), -1)),
        },
        metadata={
            "foldkiln": json.dumps(
                {"format": DATASET_FORMAT, "features": FEATURE_VERSION, "recipe": recipe.model_dump()}
            )
        },
    )
    numbers = [field.name for field in table.schema if field.type == pyarrow.float32()] + ["ca_pm.list.element"]
    parquet.write_table(
        table,
        buffer := io.BytesIO(),
        compression="zstd",
        use_byte_stream_split=numbers,
        use_dictionary=[*constants, "class"],
    )
    return job.store.put(buffer.getvalue())
