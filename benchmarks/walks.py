"""Quality on random walks, baskets and sessions, with kaug's and gensim's default rates."""

import argparse
import logging
from functools import partial
from statistics import mean

from gensim.models import Word2Vec
from harness import row, table
from sequences import baskets, purity, sessions, walks

import kaug

OBJECTIVES = ("cbow", "skipgram")
CORPORA = {  # how each is made from a seed, and the dimension
    "300 nodes": (walks, 100),
    "34 nodes": (partial(walks, nodes=34, groups=2, links=3, mixing=0.3), 16),
    "500 nodes, dense": (partial(walks, nodes=500, links=30, mixing=0.7), 300),
    "200 nodes, 80 walks each": (partial(walks, nodes=200, links=6, starts=80, steps=20), 32),
    "1,000 nodes, power law": (partial(walks, nodes=1000, links=4, mixing=0.4, skew=1, starts=5), 64),
    "1,000 nodes, one-way links": (partial(walks, nodes=1000, mixing=0.4, skew=1, starts=5, directed=True), 64),
    "20,000 nodes, 1 walk each": (partial(walks, nodes=20_000, groups=100, links=5, mixing=0.3, starts=1), 64),
    "baskets, flat": (partial(baskets, skew=0, mixing=0.6, count=15_000), 64),
    "baskets, Zipf": (partial(baskets, items=10_000, skew=1.2, count=30_000), 64),
    "sessions, Zipf": (sessions, 128),
}


def scores(sequences, objective, dim, seed, threads):
    """gensim's purity, then kaug's."""
    theirs = Word2Vec(sequences, sg=objective == "skipgram", vector_size=dim, seed=seed, workers=threads).wv
    ours = kaug.train(sequences, objective=objective, dim=dim, seed=seed, threads=threads)
    return [purity(model.index_to_key, model.vectors) for model in (theirs, ours)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--only", choices=CORPORA, metavar="CORPUS", help="one row of the table")
    arguments = parser.parse_args()
    logging.getLogger("kaug").setLevel("WARNING")

    table("corpus", "dim", "gensim CBOW", "kaug CBOW", "gensim skip-gram", "kaug skip-gram")
    for name in [arguments.only] if arguments.only else CORPORA:
        make, dim = CORPORA[name]
        runs = []
        for seed in range(1, arguments.seeds + 1):
            sequences = make(seed)
            runs.append(
                [
                    score
                    for objective in OBJECTIVES
                    for score in scores(sequences, objective, dim, seed, arguments.threads)
                ]
            )
        row(name, dim, *(mean(column) for column in zip(*runs, strict=True)))


if __name__ == "__main__":
    main()
