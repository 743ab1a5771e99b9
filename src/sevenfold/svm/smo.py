"""Sequential minimal optimisation of the dual that classification and regression share.

    maximise  targets.b - epsilon |b|_1 - b'Kb / 2   with  lower <= b <= upper  and  sum(b) = 0

A step moves weight from one coefficient to another. Raising b[i] gains `residuals[i] + rise[i]`
a unit, and lowering it loses `residuals[i] + fall[i]`, where residuals = targets - Kb and the
offsets hold -epsilon, +epsilon, or an infinity at a bound. At the optimum no gain exceeds any loss.
"""

import math

import numpy as np

from sevenfold.core.bits import float_bits
from sevenfold.core.jit import inlined, kernel
from sevenfold.core.types import Array

# A maximum of integers vectorises and a search for its place does not, so a number and its row
# are packed into one integer that sorts as the number does.
_ROW_MASK = 2**16 - 1
_MAGNITUDE = 2**63 - 1
_LEAST_CURVATURE = 1e-12


@inlined
def _packed(value: float, row: int) -> int:
    bits = float_bits(value)
    return ((bits ^ ((bits >> 63) & _MAGNITUDE)) & ~_ROW_MASK) | row


@inlined
def _offsets(coef: float, lower: float, upper: float, epsilon: float) -> tuple[float, float]:
    rise = -math.inf if coef >= upper else (-epsilon if coef >= 0 else epsilon)
    fall = math.inf if coef <= lower else (epsilon if coef <= 0 else -epsilon)
    return rise, fall


@kernel
def set_offsets(state: Array, epsilon: float) -> None:
    """Bring the last two rows of `state` (see `take_steps`) in line with its coefficients."""
    for t in range(state.shape[1]):
        state[4, t], state[5, t] = _offsets(state[0, t], state[2, t], state[3, t], epsilon)


@kernel
def take_steps(
    matrix: Array, diagonal: Array, state: Array, epsilon: float, tol: float, max_steps: int
) -> int:
    """Step until no pair gains over `tol` a unit, and return the number of steps.

    The rows of `state` are coefficients, residuals, lower and upper bounds, rise and fall.
    """
    coefs, residuals, lower, upper = state[0], state[1], state[2], state[3]
    rise, fall = state[4], state[5]
    i, j, size = 0, 0, 0.0
    for step in range(max_steps + 1):
        best = -_MAGNITUDE
        for t in range(len(coefs)):
            residual = residuals[t] - size * (np.float64(matrix[i, t]) - matrix[j, t])
            residuals[t] = residual
            best = max(best, _packed(residual + rise[t], t))
        i = best & _ROW_MASK
        gain, own = residuals[i] + rise[i], diagonal[i]

        # The partner is the one with which an unclipped step would gain most (Fan, Chen and Lin).
        best, widest = 0, 0
        for t in range(len(coefs)):
            slope = max(gain - residuals[t] - fall[t], 0.0)
            curvature = max(own + diagonal[t] - 2.0 * matrix[i, t], _LEAST_CURVATURE)
            best = max(best, (float_bits(slope * slope / curvature) & ~_ROW_MASK) | t)
            widest = max(widest, float_bits(slope))
        if step == max_steps or widest <= float_bits(tol):
            return step
        j = best & _ROW_MASK

        # The slope changes at zero, so a step stops there as it does at a bound.
        ceiling = 0.0 if coefs[i] < 0 else upper[i]
        floor = 0.0 if coefs[j] > 0 else lower[j]
        curvature = max(own + diagonal[j] - 2.0 * matrix[i, j], _LEAST_CURVATURE)
        room_i, room_j = ceiling - coefs[i], coefs[j] - floor
        size = min((gain - residuals[j] - fall[j]) / curvature, min(room_i, room_j))
        coefs[i] = ceiling if size == room_i else coefs[i] + size
        coefs[j] = floor if size == room_j else coefs[j] - size
        rise[i], fall[i] = _offsets(coefs[i], lower[i], upper[i], epsilon)
        rise[j], fall[j] = _offsets(coefs[j], lower[j], upper[j], epsilon)
    return max_steps
