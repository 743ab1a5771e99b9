"""The result of every error estimate."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """A loss to expect on new rows.

    Attributes
    ----------
    value : float
        The estimate itself.
    low, high : float
        The ends of its 95% interval.
    apparent : float
        The flattering figure that `value` corrects: the score on the rows that the model was
        trained or chosen on.
    """

    value: float
    low: float
    high: float
    apparent: float
