"""Names of rows that begin with the name of a subject, as P07_visit2 and S3-10.png do."""

import numpy as np
import pandas as pd

from sevenfold.core.types import Array

_NUMBERED_END = r"[ _./-][^\W\d_]*\d+[a-z]?(?:\.[A-Za-z]\w{1,3})?$"
_GLANCE = 100
_FEWEST_STEMS = 8
_MOST_ROWS_A_STEM = 30  # more are a site or a year


def stem_codes(names: pd.Series) -> Array | None:
    """A number for each name without its numbered end, if a few rows share each; gaps are NaN.

    >>> stem_codes(pd.Series([f"P{row // 2}_visit{row % 2}.csv" for row in range(16)]))[:5]
    array([0., 0., 1., 1., 2.])
    """
    names = names.astype("str")
    if not names.dropna().iloc[:_GLANCE].str.contains(_NUMBERED_END).mean() > 0.5:
        return None
    codes, stems = pd.factorize(names.str.replace(_NUMBERED_END, "", regex=True))
    if len(stems) < _FEWEST_STEMS or not 1.5 <= len(names) / len(stems) <= _MOST_ROWS_A_STEM:
        return None
    return np.where(codes < 0, np.nan, codes)
