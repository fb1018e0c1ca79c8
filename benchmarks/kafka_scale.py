"""Two workers against one, the delay at 1,000 messages a second, and costs."""

import argparse
import tempfile
import threading
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import confluent_kafka as kafka
import numpy as np

from fengxiang.stream.records import BEIJING
from fengxiang.stream.state import Ledger, RocksStore
from tests.broker import Broker

from .kafka_rig import PARTITIONS, WORKER, Bench, real_stream

RATE = 1000
BURST = 20  # messages to a produce call


def ready(job):
    """The workers have shared out the partitions, and are waiting."""
    job.wait(lambda: job.counted() >= job.bench.sent and all(map(Path.exists, job.folders)))
    time.sleep(5)


def scaling(broker, folder, stream):
    print("| Workers | Messages/s | Workers' CPU µs each | Broker's | Cores in use | Peak MB |")
    print("|--:|--:|--:|--:|--:|--:|")
    rates = []
    for workers in (1, 2):
        bench = Bench(broker, folder)
        with bench.job(WORKER, workers) as job:
            bench.send(stream[:1000])
            ready(job)
            for process in job.processes:  # so that all meet the whole backlog at one moment
                process.suspend()
            bench.send(stream[1000:])
            for process in job.processes:
                process.resume()
            its = job.measure(ours=True)
        cores = its.rate * (its.cpu_us + its.broker_us) / 1e6
        rates.append(its.rate)
        print(
            f"| {workers} | {its.rate:,.0f} | {its.cpu_us:.0f} | {its.broker_us:.0f} "
            f"| {cores:.2f} | {its.peak_mb:.0f} |",
            flush=True,
        )
    print(f"\nTwo workers give {rates[1] / rates[0]:.2f} times the rate of one.")
    costs(bench, job)


def costs(bench, job):
    """What a cluster is sized by. The job's digests are put through a new ledger."""
    consumer = kafka.Consumer(bench.client | {"group.id": "costs", "enable.partition.eof": True})
    values = {}
    for role, partitions in (("analyses", PARTITIONS), ("digests", 1), ("changelog", 1)):
        topic, values[role] = f"{job.name}.{role}", []
        consumer.assign([kafka.TopicPartition(topic, n, 0) for n in range(partitions)])
        while partitions:
            records = consumer.consume(10_000, 0.1)
            partitions -= sum(1 for record in records if record.error())
            values[role] += [record.value() or b"" for record in records if not record.error()]
    consumer.close()
    sizes = [f"{role} {sum(map(len, found)) / bench.sent:,.0f}" for role, found in values.items()]
    with closing(RocksStore(bench.folder / "ledger")) as store:
        ledger, began = Ledger(store), time.process_time()
        for start in range(0, len(values["digests"]), 10):
            for digest in values["digests"][start : start + 10]:
                ledger.apply(digest)
            for commit in ledger.commits():
                store.write(commit.changes)
        micros = (time.process_time() - began) / bench.sent * 1e6
    print(f"Counting takes {micros:.1f} µs a message. Bytes, uncompressed: {', '.join(sizes)}.")


def latency(broker, folder, stream, seconds):
    """From when a message is due to be sent until a query of the state folder counts it."""
    bench, warm_up = Bench(broker, folder), 5 * RATE
    stream = stream[: warm_up + int(seconds * RATE) + BURST]

    def send(start):
        now = datetime.now(BEIJING).isoformat()
        bench.send([(*item[:2], item[2] | {"time": now}) for item in stream[start : start + BURST]])

    def feed():
        for start in range(BURST, len(stream), BURST):
            time.sleep(max(0, began[0] + start / RATE - time.monotonic()))
            send(start)

    with bench.job(WORKER) as job:
        send(0)
        ready(job)
        began, seen = job.clock(), []
        (feeder := threading.Thread(target=feed)).start()

        def done():
            seen.append((job.counted(), time.monotonic()))
            return seen[-1][0] >= len(stream)

        job.wait(done, every_s=0.01)
        wall, cpu, _ = (now - then for now, then in zip(job.clock(), began, strict=True))
        feeder.join()
    counted, when = np.array(seen).T
    numbers = np.arange(warm_up, len(stream))
    due = began[0] + numbers // BURST * BURST / RATE
    delays = when[np.searchsorted(counted, numbers, side="right")] - due
    median, most = np.percentile(delays, [50, 99]) * 1000
    print(
        f"At {RATE:,} messages a second, half are analysed and counted within {median:.0f} ms, "
        f"and 99% within {most:.0f} ms. The worker uses {cpu / wall:.0%} of a core."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--messages", type=int, default=150_000)
    parser.add_argument("--seconds", type=float, default=30, help="of the latency run")
    parser.add_argument("--only", choices=["scaling", "latency"])
    options = parser.parse_args()
    stream = real_stream(options.data, options.messages)
    with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:
        if options.only != "latency":
            scaling(broker, folder, stream)
        if options.only != "scaling":
            latency(broker, folder, stream, options.seconds)


if __name__ == "__main__":
    main()
