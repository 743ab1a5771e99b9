"""Augmented random search on the MuJoCo tasks: what it earns, and how fast it steps.

python -m benchmarks control [PART...]

A part is `rates`, `cores`, or a task with optional seeds, such as Hopper or Hopper:3,4.
"""

import time

from benchmarks.printing import print_table
from sevenfold.control import ARS
from sevenfold.control.environments import maker_of

TARGETS = {"Swimmer": 325, "HalfCheetah": 3430, "Hopper": 3120}
BOUNDED_STEPS = {"Walker2d": 400_000, "Ant": 250_000, "Humanoid": 150_000}
RATE_STEPS = 50_000
WORKERS_READY_SECONDS, TIMED_SECONDS = 5, 4


def returns_row(task, seed):
    """A run with default settings on one core, scored in plain Gymnasium."""
    name, start = f"{task}-v5", time.process_time()
    model = ARS(n_jobs=1, random_state=seed).fit(name, BOUNDED_STEPS.get(task))
    seconds = time.process_time() - start
    return {
        "task": name,
        "seed": seed,
        "return": f"{model.score(name):,.0f}",
        "target": TARGETS.get(task, ""),
        "steps": f"{model.n_steps_:,}",
        "processor seconds": f"{seconds:.0f}",
    }


def rates_row(task):
    """Steps per processor second, beside sb3-contrib's with the same settings."""
    import sb3_contrib
    import torch
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    torch.set_num_threads(1)
    name, start = f"{task}-v5", time.process_time()
    model = ARS(n_jobs=1, random_state=0).fit(name, RATE_STEPS)
    ours, settings = model.n_steps_ / (time.process_time() - start), model.search_.settings
    peer = sb3_contrib.ARS(
        "LinearPolicy",
        VecNormalize(make_vec_env(maker_of(name)), norm_reward=False),
        n_delta=settings.n_directions,
        n_top=settings.n_top,
        learning_rate=settings.learning_rate,
        delta_std=settings.noise,
        alive_bonus_offset=-settings.survival_bonus,
        seed=0,
    )
    start = time.process_time()
    theirs = peer.learn(RATE_STEPS).num_timesteps / (time.process_time() - start)
    return {
        "task": name,
        "steps a second": f"{ours:,.0f}",
        "sb3-contrib": f"{theirs:,.0f}",
        "speed-up": f"{ours / theirs:.1f}x",
    }


def steady_rate(name, n_jobs):
    """Steps per second of the clock, once the worker processes have started."""
    begin = time.perf_counter() + (WORKERS_READY_SECONDS if n_jobs > 1 else 0)
    marks = []

    def mark(model):
        if (now := time.perf_counter()) > begin:
            marks.append((now, model.n_steps_))
        return now > begin + TIMED_SECONDS

    ARS(n_jobs=n_jobs, random_state=0).fit(name, callback=mark)
    (first_time, first_steps), (last_time, last_steps) = marks[0], marks[-1]
    return (last_steps - first_steps) / (last_time - first_time)


def cores_row(task):
    one, two = (steady_rate(f"{task}-v5", n_jobs) for n_jobs in (1, 2))
    return {
        "task": f"{task}-v5",
        "one core": f"{one:,.0f}",
        "two cores": f"{two:,.0f}",
        "speed-up": f"{two / one:.2f}x",
    }


def main(*parts):
    ARS(n_directions=1, max_episode_steps=2).fit("Hopper-v5", steps=1)  # imports and compiles
    for part in parts or ["rates", "cores", *TARGETS, *BOUNDED_STEPS]:
        if make_row := {"rates": rates_row, "cores": cores_row}.get(part):
            print_table(map(make_row, TARGETS))
        else:
            task, _, seeds = part.partition(":")
            seeds = seeds or ("0,1,2" if task in TARGETS else "0")
            print_table(returns_row(task, int(seed)) for seed in seeds.split(","))
