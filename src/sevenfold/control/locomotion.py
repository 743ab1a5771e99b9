"""Gymnasium's planar MuJoCo tasks, with nothing but two kernels between the physics steps.

Observations, rewards and endings equal Gymnasium's to the last bit. It still makes the model
and resets it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sevenfold.control.environments import stock_class
from sevenfold.control.policy import LinearPolicy, act
from sevenfold.core.jit import kernel
from sevenfold.core.types import Array


class Rules(NamedTuple):
    """A task's constants. It ends once the torso leaves the bounds, if it pays for survival."""

    control_cost: float
    unseen_positions: int = 1
    fastest_seen: float = math.inf
    survival_bonus: float = 0.0
    lowest: float = -math.inf
    highest: float = math.inf
    steepest: float = math.inf
    largest_state: float = math.inf


_RULES = {
    "mujoco.swimmer_v5": Rules(1e-4, unseen_positions=2),
    "mujoco.half_cheetah_v5": Rules(0.1),
    "mujoco.hopper_v5": Rules(1e-3, 1, 10.0, 1.0, lowest=0.7, steepest=0.2, largest_state=100.0),
    "mujoco.walker2d_v5": Rules(1e-3, 1, 10.0, 1.0, lowest=0.8, highest=2.0, steepest=1.0),
}


def rules_of(env: Any) -> Rules | None:
    """The rules, if `env` is one of these tasks with its standard options."""
    return _RULES.get(stock_class(env)) if env.spec and not env.spec.kwargs else None


def play_directly(
    env: Any, rules: Rules, policy: LinearPolicy, limit: int, sums: Array
) -> tuple[float, int]:
    """The return and the length of an episode in a freshly reset `env`."""
    from mujoco import mj_step

    task = env.unwrapped
    model, data, frames, seconds = task.model, task.data, task.frame_skip, task.dt
    positions, velocities, controls = data.qpos, data.qvel, data.ctrl
    pushing = (
        *(positions[rules.unseen_positions :], velocities, rules.fastest_seen),
        *(*policy, np.empty(len(policy.centre)), controls, sums),
    )
    judging = positions, velocities, controls, seconds, rules.control_cost, *rules[3:]
    tally = np.array([0.0, positions[0]])
    for step in range(1, limit + 1):
        _push(*pushing)
        mj_step(model, data, frames)
        if _pay(tally, *judging):
            return tally[0], step
    return tally[0], limit


@kernel
def _push(
    positions: Array,
    velocities: Array,
    fastest_seen: float,
    weights: Array,
    intercept: Array,
    centre: Array,
    low: Array,
    high: Array,
    observation: Array,
    controls: Array,
    sums: Array,
) -> None:
    for j in range(len(positions)):
        observation[j] = positions[j]
    for j in range(len(velocities)):
        observation[len(positions) + j] = min(max(velocities[j], -fastest_seen), fastest_seen)
    act(weights, intercept, centre, low, high, observation, controls, sums)
    for i in range(len(controls)):
        controls[i] = np.float32(controls[i])  # the type of the action space


@kernel
def _pay(
    tally: Array,
    positions: Array,
    velocities: Array,
    controls: Array,
    seconds: float,
    control_cost: float,
    survival_bonus: float,
    lowest: float,
    highest: float,
    steepest: float,
    largest_state: float,
) -> bool:
    """Update `tally`, the return and the distance so far, and say whether the body has fallen."""
    upright = lowest < positions[1] < highest and abs(positions[2]) < steepest
    for j in range(len(positions)):
        upright &= abs(velocities[j]) < largest_state
        upright &= j < 2 or abs(positions[j]) < largest_state
    effort = np.float32(0)
    for i in range(len(controls)):
        effort += np.float32(controls[i]) * np.float32(controls[i])
    speed = (positions[0] - tally[1]) / seconds
    tally[0] += speed + upright * survival_bonus - np.float32(control_cost) * effort
    tally[1] = positions[0]
    return survival_bonus > 0 and not upright
