"""The quick form of tests/faults.py: every kind of fault once, in runs that overlap."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests import faults

KILLS = [f"kill {step}" for step in faults.STEPS]
RUNS = {
    "stage_one": [*KILLS[:4], "join", "leave"],
    "stage_two": [*KILLS[4:], "wipe"],
    "zombies": ["freeze analyse-sent", "usurp", "freeze count-computed", "compact"],
    "outage": ["join", "restart_broker"],
}
REMOVED = ["fencing", "offsets_in_the_transaction"]


@pytest.fixture(scope="module")
def outcomes(broker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    runs = {name: (seed, steps) for seed, (name, steps) in enumerate(RUNS.items())}
    runs |= {name: (0, faults.SAFEGUARDS[name], name) for name in REMOVED}
    with ThreadPoolExecutor(len(runs)) as pool:
        return {n: pool.submit(faults.run, broker, folder / n, *run) for n, run in runs.items()}


def test_runs_are_exact_with_the_safeguards_and_wrong_without(outcomes):
    for name in RUNS:
        outcomes[name].result()
    for name in REMOVED:
        with pytest.raises(AssertionError, match=r"analyses: [1-9]\d* extra"):
            outcomes[name].result()


def test_fifty_seeds_cover_every_fault_at_every_step():
    chosen = {fault for seed in range(50) for fault in faults.choose_faults(seed)}
    assert chosen - {"rest"} == {
        *KILLS,
        *(f"freeze {step}" for step in faults.STEPS),
        *faults.OTHER_FAULTS,
    }
