"""What merging costs, measured on this machine, and what follows for a model of all Wikipedia.

With --corpus, the same calculation is checked against runs on links of limited rate.
"""

import argparse
import logging
import math
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import limited_links
import numpy as np
from distributed import LocalCluster, Security
from harness import row, table
from scipy.optimize import brentq
from threadpoolctl import threadpool_limits

import kaug
from kaug.corpus.store import Corpus
from kaug.distribute import local
from kaug.distribute.messages import AllToAll
from kaug.jit import simd
from kaug.runtime.cores import cores
from kaug.settings.resources import MOST_NODES, Nodes
from kaug.settings.training import Training
from kaug.training.encoding import keep_chances
from kaug.training.fit import open_stream
from kaug.training.parallel import merger, merging, rounds, row_use
from kaug.training.parallel.replica import Request
from kaug.training.parallel.shared_matrix import SharedMatrix, Team
from kaug.training.parallel.shared_model import SharedModel
from kaug.training.totals import Totals

MATRICES = 2
STEPS = 2  # of a merge: the requests and the answers. Each takes one message to every other node.
ROW_HEADER_BYTES = 8  # a row's number and its step
FLOAT_BYTES = 4
MEASUREMENTS = 5  # of the costs, whose medians are used. That of a byte varies by half from one to the next.
# Bytes of messages a second. A frame of 1514 bytes carries 1448, and every other one is acknowledged with 66.
MEGABIT = 1e6 / 8 * 1448 / (1514 + 66 / 2)
WIKIPEDIA_CLUMP = 1.45  # as --corpus measures it on the sample
CORE_SPEEDS = [1.0, 3.3]  # of CBOW-tag, in million tokens a second: about a Zen 3's, and a Zen 5's
# Nodes, the Mbit/s of each one's link, epochs, and the seconds between checkpoints. They suit 2 million words.
CHECKS = [(2, 5, 1, 600), (2, 12, 3, 8), (4, 16, 3, 600), (6, 8, 1, 600)]
# Training is kept cheap, so that the links matter more than this machine's few cores.
CHECKED_TRAINING = {"dim": 100, "window": 2, "negative": 2, "sample": 1e-4}


class Costs(NamedTuple):
    """Seconds. A node receives as many bytes and messages as it sends, and the costs are for both."""

    value: float  # of CPU, shared by all threads, for a value that goes to its owner and comes back
    owners_value: float  # the part of that which the owner does
    row: float  # of CPU, on one thread for each matrix, likewise for a row
    byte_cpu: float  # of CPU, on all threads together
    byte: float  # on the clock, with no limit from the link
    message: float  # on the clock, likewise


class Run(NamedTuple):
    counts: np.ndarray
    clump: float  # how many occurrences of a word come together
    sample: float
    dim: int
    epochs: int
    words: int  # in an epoch
    units: int  # likewise
    core_seconds: float  # of an epoch's training
    threads: int  # of a node
    cores: float  # of a node. It is less than its threads if nodes share a machine.
    link: float  # bytes a second, each way
    checkpoint_every: float = Nodes.checkpoint_every


class Outcome(NamedTuple):
    """Of a whole run, for the first node."""

    nodes: int  # that are used
    sent_bytes: float
    training: float
    computing: float  # for merges and messages
    waiting: float  # for merges' messages, where neither training nor arithmetic hides them
    collecting: float  # checkpoints and the finished model

    @property
    def seconds(self):
        return self.training + self.computing + self.waiting + self.collecting


def chances_met(counts, clump, pieces):
    """The chance of each word to occur in one of so many pieces of the corpus."""
    return -np.expm1(-counts / clump / pieces)


def calculate(run, nodes, costs):
    """Follow a node through its rounds, as `Replica.run` does."""
    nodes = min(nodes, rounds.most_nodes(run.words, run.threads))
    if nodes == 1:
        return Outcome(1, 0.0, run.epochs * run.core_seconds / run.cores, 0.0, 0.0, 0.0)
    epoch_rounds = rounds.count(run.units, nodes, run.threads)
    pieces = nodes * epoch_rounds
    training = run.core_seconds / run.cores / pieces
    met = chances_met(run.counts, run.clump, pieces)
    is_frequent = run.counts * keep_chances(run.counts, run.sample) >= merger.FREQUENT_VISITS * pieces
    frequent_rows = MATRICES * met[is_frequent].sum()
    rare_rows = MATRICES * met[~is_frequent].sum()
    others = (nodes - 1) / nodes  # the share of the rows that other nodes own

    def size(rows, bits, is_answered):
        one_way = [ROW_HEADER_BYTES + math.ceil(run.dim * each / 8) for each in bits]
        return rows * others * (one_way[0] + one_way[1] * is_answered)

    def passing(sent, exchanges):
        return max(sent / run.link, sent * costs.byte + exchanges * (nodes - 1) * costs.message)

    collection = passing(MATRICES * len(run.counts) * run.dim * FLOAT_BYTES * others, MATRICES)
    arithmetic = (frequent_rows + rare_rows) * (run.dim * costs.value + costs.row * max(1, run.cores / MATRICES))
    # While the frequent rows' requests travel, a node applies the late answers and takes the rare rows' changes.
    meanwhile = rare_rows * run.dim * (costs.value - costs.owners_value) / run.cores
    hidden = min(meanwhile, passing(size(frequent_rows, merger.FREQUENT_BITS, False), 1))
    total = np.zeros(5)  # the fields of `Outcome`
    late = 0.0  # the seconds that the rare rows of the last round still need
    since_saved = 0.0
    for rounds_left in reversed(range(run.epochs * epoch_rounds)):
        frequent_bytes = size(frequent_rows, merger.FREQUENT_BITS, rounds_left >= 1)
        rare_bytes = size(rare_rows, merger.RARE_BITS, rounds_left >= 2)
        sent = frequent_bytes + rare_bytes
        messages = 2 * STEPS * (nodes - 1)  # for the frequent rows and the rare ones
        computing = (arithmetic + sent * costs.byte_cpu + messages * costs.message) / run.cores
        waiting = max(0, late - training) + passing(frequent_bytes, STEPS) - hidden
        late = passing(rare_bytes, STEPS)
        is_saved = not rounds_left or since_saved + training > run.checkpoint_every
        since_saved += training + computing + waiting
        total += sent, training, computing, waiting, is_saved * (late + collection)
        if is_saved:
            late = since_saved = 0.0
    return Outcome(nodes, *total.tolist())


def on_each(posts, work, repeats):
    """Run `work(post, repeat)` on all nodes at once. Returns the medians of CPU and clock seconds, and the results."""
    times, results = [], []
    with ThreadPoolExecutor(len(posts)) as pool:
        for repeat in range(repeats):
            began = np.array([time.process_time(), time.perf_counter()])
            results += pool.map(work, posts, [repeat] * len(posts))
            times.append(np.array([time.process_time(), time.perf_counter()]) - began)
    return np.median(times, axis=0), results


def merges(posts, rows, dim):
    """The work of one merge, in which a node changes and wants a random third of each matrix's rows.

    It returns the CPU seconds of the threads for arithmetic, those among them that go to serving, and those that the
    caller spends while training rests.
    """
    random = np.random.default_rng(0)
    change = random.standard_normal((rows // 3, dim), np.float32)
    copies = [[simd.padded(rows, dim) for _ in range(MATRICES)] for _ in posts]
    teams = [Team(post.node, post.nodes, post.exchange, ThreadPoolExecutor(1), threads=2) for post in posts]
    models = [
        SharedModel([SharedMatrix(copy, dim, team) for copy in own_copies], team, ThreadPoolExecutor(MATRICES))
        for own_copies, team in zip(copies, teams, strict=True)
    ]
    directions = [np.eye(merging.DIRECTIONS, copies[0][0].shape[1], dtype=np.float32)] * MATRICES
    note = (Request.CONTINUE, np.zeros(len(Totals._fields)))

    def merge(post, _):
        post.renew()
        model, pool = models[post.node], teams[post.node].pool
        used = np.sort(random.choice(rows, len(change), replace=False)).astype(np.int32)
        for copy in copies[post.node]:
            copy[used, :dim] += change
        pool_began = pool.submit(time.thread_time).result()
        began = time.thread_time()
        requests = [matrix.requests(used, used, merger.RARE_BITS) for matrix in model.matrices]
        own_seconds = time.thread_time() - began
        serving_began = pool.submit(time.thread_time).result()
        merged = model.merge(requests, directions, note=note)
        serving_seconds = pool.submit(time.thread_time).result() - serving_began
        for matrix, answers in zip(model.matrices, merged.answers, strict=True):
            matrix.apply(answers)
        return pool.submit(time.thread_time).result() - pool_began, serving_seconds, own_seconds

    return merge


def measure(rows=120_000, dim=300, nodes=8, message_bytes=3_000_000):
    """The workers share this process, with its GIL and its event loop, so that together they work as one node does."""
    options = {"host": local.LOOPBACK, "protocol": "tls://", "security": Security.temporary()}
    options |= {"dashboard_address": local.LOOPBACK_PORT, "worker_dashboard_address": local.LOOPBACK_PORT}
    options |= {"scheduler_kwargs": {"dashboard": False}, "silence_logs": logging.CRITICAL, "memory_limit": 0}
    with (
        threadpool_limits(1),
        local.dask_configured(),
        LocalCluster(n_workers=nodes, threads_per_worker=1, processes=False, **options) as cluster,
    ):

        def join(count):
            workers = list(cluster.workers.values())[:count]
            posts = [AllToAll(worker, f"of_{count}", [each.address for each in workers]) for worker in workers]
            for post in posts:
                post.connect()
            return posts

        pair, many = join(2), join(nodes)
        _, seconds = on_each(pair, merges(pair, rows, dim), repeats=7)
        shared, serving, own = np.median(seconds, axis=0) / (MATRICES * (rows // 3))
        message = np.ones((message_bytes // dim, dim), np.uint8)
        sending, _ = on_each(pair, lambda post, tag: len(post.exchange(tag, [message, message])), repeats=61)
        (_, small_merge), _ = on_each(many, merges(many, 6 * nodes, dim), repeats=31)
        for post in pair + many:
            post.close()
    small_message = small_merge / (STEPS * nodes * (nodes - 1))
    return Costs(shared / dim, serving / dim, own, *sending / (2 * message_bytes), small_message)


def wikipedia(link, clump, speed):
    """CBOW-tag at so many million tokens a core second. The number of rows above a count falls as its power -0.57."""
    tokens, rows = 2_250_000_000, 2_800_000
    counts = np.minimum(5 * (np.arange(1, rows + 1) / rows) ** (-1 / 0.57), tokens / 1000)
    size = {"words": tokens, "units": tokens * 32 // 250_000, "core_seconds": tokens / speed / 1e6}
    return Run(counts, clump, sample=1e-4, dim=300, epochs=5, threads=16, cores=16, link=link, **size)


def measure_clump(stream, counts, pieces=64):
    """The clump that gives a piece of the corpus as many different words as it has."""
    met = 0
    for units in np.array_split(np.arange(stream.units), pieces):
        piece_counts = np.zeros(len(counts), np.int32)
        for corpus_slice in stream.slices(stream.plan(0, units, 0), readers=1):
            row_use.count_tokens(corpus_slice.sentences, piece_counts)
        met += np.count_nonzero(piece_counts) / pieces
    return brentq(lambda clump: chances_met(counts, clump, pieces).sum() - met, 0.5, 100)


def check(corpus, costs, checks):
    """Skip-gram on one-thread nodes, calculated from the corpus and a run on one node, and then run."""
    items, stream = open_stream(Corpus(corpus), Training(**CHECKED_TRAINING), None)
    clump = measure_clump(stream, items.counts)
    print(f"\nThe corpus has {len(items.counts)} rows, whose words come in clumps of {clump:.2f}.")
    alone = kaug.train(corpus, epochs=1, threads=1, **CHECKED_TRAINING).meta["summary"]["seconds"]
    model = (items.counts, clump, CHECKED_TRAINING["sample"], CHECKED_TRAINING["dim"])
    checks = [(int(nodes), megabits, int(epochs), seconds) for nodes, megabits, epochs, seconds in checks]
    hosts = max(nodes for nodes, *_ in checks)
    with tempfile.TemporaryDirectory() as work, limited_links.cluster(hosts, Path(work)) as client:

        def train(corpus, name, **options):
            return kaug.train(corpus, f"{work}/{name}", on=client, threads=1, **CHECKED_TRAINING, **options)

        train([["first", "load", "the", "kernels"]] * 5000, "warm-up", nodes=hosts, epochs=1)
        shape = "nodes", "Mbit/s", "epochs", "s between checkpoints"
        table(*shape, "MB sent: calculated", "run", "seconds: calculated", "run", "error, %")
        for number, (nodes, megabits, epochs, checkpoint_every) in enumerate(checks):
            machines = (1, min(1, cores() / nodes), megabits * MEGABIT, checkpoint_every)
            outcome = calculate(Run(*model, epochs, stream.words, stream.units, alone, *machines), nodes, costs)
            limited_links.limit(hosts, megabits)
            ran = train(corpus, number, nodes=nodes, epochs=epochs, checkpoint_every=checkpoint_every).meta["summary"]
            sent = outcome.sent_bytes / 1e6, ran["merging"]["sent_bytes"] / 1e6
            error = round(100 * (outcome.seconds / ran["seconds"] - 1))
            row(nodes, megabits, epochs, checkpoint_every, *sent, outcome.seconds, ran["seconds"], error)


def report(run, costs):
    most = rounds.most_nodes(run.words, run.threads)
    outcomes = [calculate(run, nodes, costs) for nodes in range(1, most + 1)]
    parts = "training", "computing", "waiting", "collecting"
    table("nodes", "used", "GB that a node sends", *parts, "in all", "times as fast")
    for nodes in (1, 2, 4, 8, 16, 32, 64, MOST_NODES):
        outcome = outcomes[min(nodes, most) - 1]
        speedup = outcomes[0].seconds / outcome.seconds
        row(nodes, outcome.nodes, outcome.sent_bytes / 1e9, *outcome[2:], outcome.seconds, speedup)
    slower = np.flatnonzero(np.diff([outcome.seconds for outcome in outcomes]) > 0) + 2
    print("\nNumbers of nodes that are slower than one fewer:", *slower if len(slower) else ["none"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabits", type=float, default=10, help="of each node's link")
    parser.add_argument("--clump", type=float, default=WIKIPEDIA_CLUMP, help="1 if words fall at random")
    parser.add_argument("--speeds", type=float, nargs="+", default=CORE_SPEEDS, help="million tokens a core second")
    parser.add_argument("--costs", type=float, nargs=len(Costs._fields), help="as printed, in place of measuring them")
    parser.add_argument("--corpus", help="a prepared one")
    shape = ("NODES", "MEGABITS", "EPOCHS", "CHECKPOINT_SECONDS")
    parser.add_argument("--check", type=float, nargs=4, action="append", metavar=shape, help="in place of the usual")
    arguments = parser.parse_args()
    if arguments.corpus:
        limited_links.enter_namespaces()
    table("ns of CPU: a value", "of that, its owner's", "a row", "a byte", "ns on the clock: a byte", "a message")
    measured = [np.array(arguments.costs) / 1e9] if arguments.costs else [measure() for _ in range(MEASUREMENTS)]
    for each in measured:
        row(*(cost * 1e9 for cost in each))
    costs = Costs(*np.median(measured, axis=0))
    for speed in arguments.speeds:
        print(f"\nAt {speed:g} million tokens a core second:")
        report(wikipedia(arguments.gigabits * 1000 * MEGABIT, arguments.clump, speed), costs)
    if arguments.corpus:
        check(arguments.corpus, costs, arguments.check or CHECKS)


if __name__ == "__main__":
    main()
