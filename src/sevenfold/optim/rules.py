"""The update rules of gradient descent: one compiled step for every model that is trained by it."""

import math
from typing import NamedTuple

import numpy as np

from sevenfold.core.jit import borrowing_kernel, inlined
from sevenfold.core.types import Array
from sevenfold.core.validation import check_choice, check_number

RULES = (
    "sgd",
    "momentum",
    "nesterov",
    "adagrad",
    "rmsprop",
    "adadelta",
    "adam",
    "adamax",
    "nadam",
    "amsgrad",
)
SGD, MOMENTUM, NESTEROV, ADAGRAD, RMSPROP, ADADELTA, ADAM, ADAMAX, NADAM, AMSGRAD = range(10)

# The rows of the state: running means of the gradient and of its square, and one more value
# that AdaDelta (the mean squared move) and AMSGrad (the highest mean square) need.
_MEAN, _SQUARE, _EXTRA = range(3)

# A mean that only decays would pass through subnormal numbers, which are very slow.
_NEGLIGIBLE = np.float32(1e-30)


class Rule(NamedTuple):
    """An update rule and its constants, in the form that kernels take. See `make_rule`."""

    code: int
    momentum: float
    square_decay: float
    epsilon: float


def make_rule(
    name: str,
    *,
    momentum: float = 0.9,
    square_decay: float | None = None,
    epsilon: float | None = None,
) -> Rule:
    """The rule called `name`, one of `RULES`.

    `momentum` is also Adam's beta_1. `square_decay` is Adam's beta_2 (default 0.999) and the
    rho of RMSprop (0.9) and AdaDelta (0.95). `epsilon` defaults to 1e-8, for AdaDelta to 1e-6.
    """
    check_choice("solver", name, RULES)
    if square_decay is None:
        square_decay = {"rmsprop": 0.9, "adadelta": 0.95}.get(name, 0.999)
    if epsilon is None:
        epsilon = 1e-6 if name == "adadelta" else 1e-8
    check_number("momentum", momentum, at_least=0, at_most=0.999999)
    check_number("square_decay", square_decay, at_least=0, at_most=0.999999)
    check_number("epsilon", epsilon, above=0)
    return Rule(RULES.index(name), float(momentum), float(square_decay), float(epsilon))


def new_state(weights: Array) -> Array:
    """The memory of any rule before its first step on these flat weights."""
    return np.zeros((3, weights.size), weights.dtype)


@inlined
def _flushed(value: float) -> float:
    return value - value if abs(value) < _NEGLIGIBLE else value


@borrowing_kernel
def update(
    rule: Rule, weights: Array, gradient: Array, state: Array, step: int, rate: float
) -> None:
    """Make step number `step`, counted from 1, in place on `weights` and `state`.

    The arrays are flat and share one type, float32 or float64, in which all the work is done.
    """
    real = weights.dtype.type
    code, size, epsilon = rule.code, real(rate), real(rule.epsilon)
    keep, take = real(rule.momentum), real(1 - rule.momentum)
    keep_square, take_square = real(rule.square_decay), real(1 - rule.square_decay)

    if code == SGD:
        for i in range(len(weights)):
            weights[i] -= size * gradient[i]

    elif code <= NESTEROV:
        # Nesterov's rule is written for the look-ahead point, so it needs no second gradient.
        of_velocity, of_gradient = (real(1), real(0)) if code == MOMENTUM else (keep, size)
        for i in range(len(weights)):
            velocity = _flushed(keep * state[_MEAN, i] + size * gradient[i])
            state[_MEAN, i] = velocity
            weights[i] -= of_velocity * velocity + of_gradient * gradient[i]

    elif code <= RMSPROP:
        if code == ADAGRAD:
            keep_square = take_square = real(1)
        for i in range(len(weights)):
            slope = gradient[i]
            square = _flushed(keep_square * state[_SQUARE, i] + take_square * slope * slope)
            state[_SQUARE, i] = square
            weights[i] -= size * slope / (math.sqrt(square) + epsilon)

    elif code == ADADELTA:
        for i in range(len(weights)):
            slope = gradient[i]
            square = _flushed(keep_square * state[_SQUARE, i] + take_square * slope * slope)
            move = slope * math.sqrt((state[_EXTRA, i] + epsilon) / (square + epsilon))
            state[_SQUARE, i] = square
            state[_EXTRA, i] = _flushed(keep_square * state[_EXTRA, i] + take_square * move * move)
            weights[i] -= size * move

    elif code == ADAMAX:
        size = real(rate / (1 - rule.momentum ** float(step)))
        for i in range(len(weights)):
            slope = gradient[i]
            mean = _flushed(keep * state[_MEAN, i] + take * slope)
            decayed = _flushed(keep_square * state[_SQUARE, i])
            largest = decayed if decayed > abs(slope) else abs(slope)
            state[_MEAN, i], state[_SQUARE, i] = mean, largest
            weights[i] -= size * mean / (largest + epsilon)

    else:  # Adam, Nadam and AMSGrad. Means that start at zero are too low at first.
        size = real(rate / (1 - rule.momentum ** float(step)))
        unbias = real(1 / (1 - rule.square_decay ** float(step)))
        of_mean, of_gradient = (keep, take) if code == NADAM else (real(1), real(0))
        for i in range(len(weights)):
            slope = gradient[i]
            mean = _flushed(keep * state[_MEAN, i] + take * slope)
            square = _flushed(keep_square * state[_SQUARE, i] + take_square * slope * slope)
            state[_MEAN, i], state[_SQUARE, i] = mean, square
            if code == AMSGRAD:
                square = square if square > state[_EXTRA, i] else state[_EXTRA, i]
                state[_EXTRA, i] = square
            direction = of_mean * mean + of_gradient * slope
            weights[i] -= size * direction / (math.sqrt(unbias * square) + epsilon)
