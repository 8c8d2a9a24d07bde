"""Wall time and peak memory of every verb: by command, in a warm Python session, and as a client of a warm server.

Each runs on a small input and on one 10 times as large. MD is kept to a few picoseconds, so that the rest shows.
"""

import os
import subprocess

import mdtraj

import foldkiln
from common import COMMAND, arguments, empty_store, print_table, server, watched
from support import PEPTIDE, synthetic_dataset


def cases(data, folder):
    """Each has a verb, a description, the command's arguments and the Python call."""
    files, out = sorted((data / "pools/casp13/T1019s2/models").iterdir()), folder / "out"
    start = data / "trajectories/casp13_T0967/start.pdb.gz"
    run = mdtraj.load(start.with_name("frames.xtc"), top=start)

    def sized(scale):
        models, frames, ps = files[: 13 * scale], folder / f"{scale}.xtc", 2 * scale
        run[: 25 * scale].save(frames)
        dataset = synthetic_dataset(folder / f"dataset{scale}", 3, 100 * scale)
        targets = [
            f"{{name: t{i}, models: [{', '.join(map(str, files[i : i + 13]))}], native: {files[i]}}}"
            for i in range(2 * scale)
        ]
        (campaign := folder / f"{scale}.yaml").write_text(
            f"{{rank: {{static: true}}, targets: [{', '.join(targets)}]}}"
        )
        pool, moving, md = f"{len(models)} models", f"{25 * scale} frames", ("--duration-ps", ps, "-o", out)
        rows = f"{600 * scale} frames"
        return {
            "compare": (pool, [*models, "--native", files[0]], lambda kiln: kiln.compare(models, native=files[0])),
            "features": (moving, [frames, "--topology", start], lambda kiln: kiln.features(frames, topology=start)),
            "select": (
                moving,
                [frames, "--topology", start, "--start", start, "-o", out],
                lambda kiln: kiln.select(frames, out, topology=start, start=start),
            ),
            "campaign": (
                f"{2 * scale} targets",
                [campaign, "-o", out / "all"],
                lambda kiln: kiln.campaign(campaign, out / "all"),
            ),
            "evaluate": (f"{2 * scale} rankings", [out / "all"], lambda kiln: kiln.evaluate(out / "all")),
            "simulate": (
                f"{ps} ps",
                [PEPTIDE, *md, "--seed", scale],
                lambda kiln: kiln.simulate(PEPTIDE, out, duration_ps=ps, seed=scale),
            ),
            "rank": (
                f"{ps} ps",
                [PEPTIDE, *md, "--seed", scale + 1],
                lambda kiln: kiln.rank(PEPTIDE, out, duration_ps=ps, seed=scale + 1),
            ),
            "refine": (
                f"{ps} ps",
                [PEPTIDE, *md, "--replicas", 1, "--seed", scale],
                lambda kiln: kiln.refine(PEPTIDE, out, duration_ps=ps, replicas=1, seed=scale),
            ),
            "train": (rows, [dataset, "-o", out], lambda kiln: kiln.train(dataset, out)),
            "evaluate ": (rows, [dataset], lambda kiln: kiln.evaluate_classifier(dataset)),
        }

    small, large = sized(1), sized(10)
    for count in (5, 150):
        models = sorted((data / "pools/casp13/T0953s1/models").iterdir())[:count]
        yield (
            "rank --static",
            f"{count} models",
            [*models, "-o", out],
            lambda kiln, models=models: kiln.rank(models, out, static=True),
        )
    for group in (list(small)[:5], list(small)[5:]):
        yield from ((verb, *own[verb]) for own in (small, large) for verb in group)


def main():
    options = arguments(__doc__, quick="leave out MD and training")
    rows = []
    # Each interface has a store of its own, so that none finds another's answers.
    with (
        empty_store() as folder,
        server(FOLDKILN_STORE=f"{folder}/served") as (address, server_pid),
        foldkiln.connect() as here,
        foldkiln.connect(address) as there,
    ):
        for kiln in (here, there):
            kiln.compare(PEPTIDE, native=PEPTIDE)
            kiln.features(PEPTIDE)
            kiln.rank(PEPTIDE, folder / "warm", static=True)
        for verb, size, given, call in cases(options.data, folder):
            if options.quick and verb == "simulate":
                break
            environment = os.environ | {"FOLDKILN_STORE": f"{folder}/commands"}
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            with (
                subprocess.Popen([*COMMAND, *verb.split(), *map(str, given)], env=environment, **quiet) as command,
                watched(command.pid) as first,
            ):
                assert command.wait() == 0, verb
            costs = [first]
            for kiln, pid in ((here, os.getpid()), (there, server_pid)):
                with watched(pid, server_pid if kiln is here else 0) as cost:
                    call(kiln)
                costs.append(cost)
            rows.append(
                (f"`{verb.strip()}`", size, *(f"{cost['seconds']:.2f} s, {cost['mb']:.0f} MB" for cost in costs))
            )
    print_table(("Verb", "Input", "Command", "Python", "gRPC"), sorted(rows, key=lambda row: row[0]))


if __name__ == "__main__":
    main()
