"""Run a campaign: for each target, rank its pool, refine the best, and measure against the native if there is one."""

import os
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from typing import Any

from foldkiln.campaign.dataset import labelled_frames
from foldkiln.campaign.job import Job
from foldkiln.campaign.plans import SelectPlan, resolved_settings
from foldkiln.campaign.rank import rank
from foldkiln.campaign.refine import refine
from foldkiln.campaign.reports import campaign_report
from foldkiln.campaign.select import select
from foldkiln.errors import InvalidInput, SimulationFailed, WorkerDied
from foldkiln.rows import Table, to_tsv
from foldkiln.runtime.operations import request_key, stored_answer
from foldkiln.runtime.provenance import run_record
from foldkiln.v1 import campaign_pb2
from foldkiln.v1.campaign_pb2 import Results, Target
from foldkiln.v1.common_pb2 import Model
from foldkiln.v1.featurization_pb2 import Sources

_SUMMARY = ("target", "status", "models", "best_model", "score", "simulated_ps", "gdt_ts_loss", "gdt_ha_gain")
Row = dict[str, Any]


def run_campaign(job: Job, request: campaign_pb2.RunCampaignRequest) -> Results:
    targets = sorted(request.targets, key=lambda target: -target.priority)
    done = dict.fromkeys((target.name for target in targets), 0.0)
    fatal: list[Exception] = []

    def run(target: Target) -> tuple[Row, Results]:
        def report(_: str, fraction: float) -> None:
            if fatal:
                raise fatal[0]
            done[target.name] = fraction
            finished = sum(share == 1 for share in done.values())
            job.report(f"{finished} of {len(done)} targets finished", sum(done.values()) / len(done))

        try:
            report("", 0)
            outcome = _remembered(replace(job, report=report).part(0, 0.999), target)
            report("", 1)
        except Exception as error:
            # What is no one target's fault ends the others at once.
            fatal.append(error)
            raise
        return outcome

    # Enough that the simulation service never runs dry while a target is between steps.
    with ThreadPoolExecutor(int(os.environ.get("FOLDKILN_TARGETS_AT_ONCE", "8"))) as executor:
        outcomes = list(executor.map(run, targets))
    results = Results()
    for target, (row, own) in zip(targets, outcomes, strict=True):
        results.files.update({f"{target.name}/{path}": digest for path, digest in own.files.items()})
        results.versions.update(own.versions)
        results.notes.extend([f"{target.name} failed: {row['status']}."] * (row["status"] != "ok"))
        results.notes.extend(f"{target.name}: {note}" for note in own.notes)
    summary = Table.of({name: row.get(name) for name in _SUMMARY} for row, _ in outcomes)
    results.files["summary.tsv"] = job.put(to_tsv(summary))
    results.files["report.html"] = job.put(campaign_report(summary, results.files, results.notes))
    return results


def _remembered(job: Job, target: Target) -> tuple[Row, Results]:
    """A target that any campaign has finished is not done again."""
    (unprioritised := copy(target)).ClearField("priority")
    record = job.store.read(key := f"answers/{request_key(unprioritised)}")
    if record and (answer := stored_answer(job.store, record["results"])) is not None:
        job.store.write(key, record)
        return record["row"], Results.FromString(answer)
    row: Row = {"target": target.name, "status": "ok"}
    results = Results()
    try:
        _run_target(job, target, row, results)
    except WorkerDied as error:
        job.task.provisional = True
        return row | {"status": str(error)}, results
    except (InvalidInput, SimulationFailed) as error:
        row["status"] = str(error)
    results.files["run.json"] = job.store.put(run_record("target", target, results, resolved_settings(target)))
    results.ClearField("ranking")
    job.store.write(key, {"row": row, "results": job.store.put(results.SerializeToString())})
    return row, results


def _run_target(job: Job, target: Target, row: Row, results: Results) -> None:
    """Fills in `row` and `results` as it goes, so that a late failure keeps what came before."""
    if target.HasField("start"):
        row |= _refine(job, target, target.start, results, "")
        return
    share = 1 / (1 + target.refine_best)
    results.MergeFrom(rank(job.part(0, share), campaign_pb2.RankRequest(models=target.models, settings=target.rank)))
    # The summary has the winner.
    del results.notes[:1]
    scored = [entry for entry in results.ranking if entry.HasField("score")]
    if not scored:
        raise SimulationFailed(f"no model has a score; {results.ranking[0].model.name}: {results.ranking[0].status}")
    row |= {
        "models": len(results.ranking),
        "best_model": scored[0].model.name,
        "score": scored[0].score,
        "simulated_ps": sum(entry.simulated_ps for entry in results.ranking),
    }
    labels = dict(sorted(target.labels.items()))
    if target.HasField("native") and not labels:
        measured = job.compare(Sources(models=[entry.model for entry in scored]), target.native)
        labels = dict(zip(measured["model"], measured["gdt_ts"], strict=True))
    if labels:
        results.files["labels.tsv"] = job.put(to_tsv({"model": labels, "gdt_ts": labels.values()}))
    if row["best_model"] in labels:
        row["gdt_ts_loss"] = max(labels.values()) - labels[row["best_model"]]
    for place, entry in enumerate(scored[: target.refine_best], 1):
        step = job.part(place * share, (place + 1) * share)
        figures = _refine(step, target, entry.model, results, f"refined_rank_{place}/")
        row |= figures if place == 1 else {}


def _refine(job: Job, target: Target, start: Model, results: Results, folder: str) -> dict[str, float]:
    start = Model(name=start.name, digest=start.digest, index=start.index)
    if target.trajectories:
        shared = {
            field.name: value for field, value in target.refine.ListFields() if field.name in SelectPlan.model_fields
        }
        settings = campaign_pb2.SelectSettings(**shared)
        refined = select(
            job, campaign_pb2.SelectRequest(start=start, trajectories=target.trajectories, settings=settings)
        )
    else:
        refined = refine(job, campaign_pb2.RefineRequest(model=start, pool=target.models, settings=target.refine))
    results.files.update({folder + path: digest for path, digest in refined.files.items()})
    results.versions.update(refined.versions)
    results.notes.extend(note for note in refined.notes if not note.startswith("Frames were picked by the"))
    if target.dataset:
        results.files[f"{folder}dataset.parquet"] = labelled_frames(job, target, start, refined)
    if not target.HasField("native"):
        return {}
    models = [start, Model(digest=refined.files["refined_1.pdb"])]
    before, after = job.compare(Sources(models=models), target.native)["gdt_ha"]
    return {"gdt_ha_gain": after - before}
