"""Cross-validate the ranker over families of targets, beside VoroMQA, the paper's score and each signal alone."""

import csv
from dataclasses import replace

import numpy as np
from scipy.stats import spearmanr

from common import RESULTS, arguments, plus_minus, print_table
from foldkiln.campaign.plans import RankPlan
from foldkiln.evaluation.ranking import per_target, signals_of, summary
from foldkiln.inference.fit import fit
from foldkiln.inference.ranker import SHIPPED
from foldkiln.inference.scoring import score_table
from heating import load_heatings
from pools import families, load_pools


def fitted(pools):
    return fit([pool.whole for pool in pools if pool.whole], [example for pool in pools for example in pool.small])


def funnel(ranker, example):
    """The table that `rank` would give, replayed from the stored frames."""
    heatings, alive = {}, list(example.heatings)
    static = ranker.static_logits(example.signals)
    alive.sort(key=lambda model: -static[model])
    for count, time_ps in RankPlan().rounds(len(alive)):
        for model in alive[:count]:
            frames = example.heatings[model]
            heatings[model] = {name: values[frames["time_ps"] <= time_ps] for name, values in frames.items()}
        table = score_table(ranker, example.signals, heatings)
        alive = RankPlan.in_contention({model: table["score"][model] for model in heatings})
    return table


def report(title, targets, signals):
    table = summary(per_target(targets), against=signals[0])
    print(f"{title}: {len(targets)} pools\n")
    print_table(
        ("Score", "Top-1 loss", "Exact best", "Pearson", "Spearman", "Wilcoxon p"),
        (
            (
                signal,
                f"{table['loss'][i]:.3f} ± {table['loss_se'][i]:.3f}",
                f"{table['exact_best'][i]:.1f}",
                *(
                    f"{table[name][i]:.2f} ± {table[name + '_se'][i]:.2f}".replace("nan ± nan", "")
                    for name in ("pearson", "spearman")
                ),
                f"{table['wilcoxon_p'][i]:.2g}".replace("nan", ""),
            )
            for signal, i in ((signal, table["signal"].index(signal)) for signal in signals)
        ),
    )


def main():
    options = arguments(__doc__, write="fit on everything, and ship the weights")
    heatings = load_heatings()
    pools = [
        pool._replace(
            whole=replace(pool.whole, heatings={pool.models.index(m): f for m, f in heatings[pool.name].items()})
        )
        if pool.name in heatings
        else pool
        for pool in load_pools(options.data)
    ]
    family = families({pool.name: pool.sequence for pool in pools})
    rankers = {held: fitted([pool for pool in pools if family[pool.name] != held]) for held in set(family.values())}
    with (RESULTS / "voromqa.tsv").open() as file:
        voromqa = {
            (row["pool"], row["model"]): float(row["voromqa"] or "nan") for row in csv.DictReader(file, delimiter="\t")
        }

    static, whole, shortlists, errors, lone = {}, {}, {}, {"in a pool": [], "alone": []}, []
    for pool in pools:
        ranker, example = rankers[family[pool.name]], pool.whole or pool.small[0]
        table = score_table(ranker, example.signals, {})
        if example.errors_nm:
            best = table["score"].argmax()
            expected = ranker.errors_nm(example.signals.residues_of(best), ranker.static_logits(example.signals)[best])
            errors["in a pool" if pool.whole else "alone"].append(
                spearmanr(expected, example.errors_nm[best], nan_policy="omit")[0]
            )
        if not pool.whole:
            lone.append((table["score"][0], example.gdt_ts[0]))
            continue
        everyone = list(range(len(pool.models)))
        theirs = np.array([voromqa[pool.name, model] for model in pool.models])
        static[pool.name] = example.gdt_ts, {**signals_of(table, everyone), "voromqa": theirs}
        if example.heatings:
            table = funnel(ranker, example)
            heated = np.flatnonzero(~np.isnan(table["paper_score"])).tolist()
            # The paper's score gets every run's whole length, which is more than the funnel uses.
            table["paper_score"] = score_table(ranker, example.signals, {i: example.heatings[i] for i in heated})[
                "paper_score"
            ]
            whole[pool.name] = example.gdt_ts, {**signals_of(table, everyone), "voromqa": theirs}
            shortlists[pool.name] = example.gdt_ts[heated], signals_of(table, heated)

    alone = ("consensus", "contact", "orientation", "goap", "doop", "ddfire")
    report("Static ranking", static, ("static_score", "voromqa", *alone, "random"))
    compared = ("score", "static_score", "paper_score", "random")
    report("Within shortlists", shortlists, compared)
    report("Whole pools that were heated", whole, (*compared, "voromqa"))
    report("CASP13", {name: whole[name] for name in whole if "casp13" in name}, (*compared, "voromqa"))
    for where, values in errors.items():
        print(f"Spearman of expected with real Cα error, {where}: {plus_minus(values, 2)} ({len(values)} models)")
    # The report's GAP_ERROR.
    misses = [(own["score"] - truth)[np.argsort(-own["score"])[:5]] for truth, own in static.values()]
    gap_error = np.sqrt(np.mean([(own[0] - own[1:]) ** 2 for own in misses]))
    print(f"RMS error of the winner's lead over each of the next four: {gap_error:.3f}")
    scores, truths = np.transpose(lone)
    print(f"{len(lone)} lone models: Pearson r of score with GDT_TS {np.corrcoef(scores, truths)[0, 1]:.2f},", end=" ")
    print(f"mean absolute error {np.abs(scores - truths).mean():.2f}")
    if options.write:
        SHIPPED.write_text(fitted(pools).to_json())


if __name__ == "__main__":
    main()
