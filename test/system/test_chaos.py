"""One fixed seed of the chaos run. `contrib/bench chaos` draws fresh ones."""
from harness import SOURCE, run


def test_jobs_outlive_resets_an_outage_and_a_relay_that_freezes_and_dies(stage):
    result = run(SOURCE / "contrib/bench", "chaos", "--seed", 726, "--prefix", stage, timeout=300)
    assert result.stdout == "seed 726 passed\n"
