"""Augmented random search on the MuJoCo tasks, on one core, scored in plain Gymnasium.

python -m benchmarks control [TASK[:SEED,SEED...]...]
"""

import time

from benchmarks.printing import print_table
from sevenfold.control import ARS

# Task: the return at which a run stops, its most steps, and its seeds.
RUNS = {
    "Swimmer": (325, 1_000_000, "0,1,2"),
    "HalfCheetah": (3430, 4_000_000, "0,1,2"),
    "Hopper": (3120, 4_000_000, "0,1,2"),
    "Walker2d": (4390, 400_000, "0"),
    "Ant": (3580, 250_000, "0"),
    "Humanoid": (6000, 150_000, "0"),
}
SCORED_EPISODES = 20


def run(task, seed):
    name, (target, steps, _) = f"{task}-v5", RUNS[task]
    ARS(n_directions=1, max_episode_steps=2).fit(name, steps=1)  # imports and compiles
    start = time.process_time()
    model = ARS(n_jobs=1, random_state=seed).fit(name, steps, target=target)
    seconds = time.process_time() - start
    returns = model.evaluate(name, SCORED_EPISODES)
    return {
        "task": name,
        "seed": seed,
        "target": f"{target:,}",
        "return": f"{returns.mean():,.0f}",
        "deviation": f"{returns.std():,.0f}",
        "steps": f"{model.n_steps_:,}",
        "CPU seconds": f"{seconds:.0f}",
        "steps a second": f"{model.n_steps_ / seconds:,.0f}",
    }


def main(*wanted):
    chosen = [word.partition(":") for word in wanted or RUNS]
    print_table(
        run(task, int(seed))
        for task, _, seeds in chosen
        for seed in (seeds or RUNS[task][2]).split(",")
    )
