"""Training on more threads, and on more one-thread nodes: speed, quality and the cost of merging."""

import argparse
import tempfile
from statistics import mean

from harness import KAUG, row, run, table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--threads", type=int, nargs="*", default=[1, 2])
    parser.add_argument("--nodes", type=int, nargs="*", default=[2, 8])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--pairs", nargs="*", default=[], help="sets beside the two bundled ones")
    parser.add_argument("--analogies", nargs="*", default=[])
    parser.add_argument("--fit", nargs="*", default=[])
    arguments, options = parser.parse_known_args()
    pairs = ["simlex999", "wordsim353", *arguments.pairs]
    sets = [f"--{kind}={name}" for kind in ("analogies", "fit") for name in getattr(arguments, kind)]
    merging = "rounds", "MB sent a node and round", "s a merge"
    table("nodes", "threads", "M words/s", "whole command, s", *merging, "mean of pairs", *sets)
    for nodes, threads in [(1, count) for count in arguments.threads] + [(count, 1) for count in arguments.nodes]:
        results = []
        for seed in range(1, arguments.seeds + 1):
            with tempfile.TemporaryDirectory() as work:
                shape = "--nodes", nodes, "--threads", threads, "--seed", seed
                timed = run(*KAUG, "train", arguments.corpus, "-o", f"{work}/m", *shape, *options, "--json")
                scores = run(
                    *KAUG, "evaluate", f"{work}/m", *(f"--pairs={name}" for name in pairs), *sets, "--json"
                ).json
            summary = timed.json
            cost = summary.get("merging", {"rounds": 0, "sent_bytes": 0, "merge_seconds": 0})
            each = max(cost["rounds"], 1)
            others = [scores[name]["accuracy"] for name in arguments.analogies]
            others += [scores[name]["methods"]["cosine"]["spearman"] for name in arguments.fit]
            speed = summary["words"] * len(summary["loss"]) / summary["seconds"] / 1e6
            costs = cost["rounds"], cost["sent_bytes"] / each / 1e6, cost["merge_seconds"] / each
            results.append([speed, timed.seconds, *costs, mean(scores[name]["spearman"] for name in pairs), *others])
        row(nodes, threads, *map(mean, zip(*results, strict=True)))


if __name__ == "__main__":
    main()
