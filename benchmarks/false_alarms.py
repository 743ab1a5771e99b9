"""How often the checks of a table find a trap that is there, and one that is not."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.printing import print_table
from benchmarks.trap_tables import HARMLESS, TRAPS, plan_of
from sevenfold.auto.preparation import prepare

_DRAWS = 200
_SUBSETS = 10


def _simulated():
    for kind in TRAPS + HARMLESS:
        cases = (kind(np.random.default_rng(seed)) for seed in range(_DRAWS))
        right = sum(
            plan_of(prepare(case.X, case.y, task=case.task)) == (case.plan, case.column)
            for case in cases
        )
        yield {
            "simulated tables": kind.__name__.replace("_", " "),
            "a trap": "yes" if kind in TRAPS else "no",
            "right plan": f"{right} of {_DRAWS}",
        }


def _alarms(table, target, task):
    prepared = prepare(table.drop(columns=target), table[target], task=task)
    dropped = [use for use in prepared.columns if use.reason not in ("", "constant", "empty")]
    return plan_of(prepared)[0] != "folds" or bool(dropped or prepared.warnings)


def _real(folder):
    for entry in pd.read_csv(folder / "index.csv").itertuples():
        path = folder / f"{entry.name}.csv.gz"
        table = pd.read_csv(path, keep_default_na=False, na_values=[""])
        subsets = [table.sample(frac=0.7, random_state=seed) for seed in range(_SUBSETS)]
        forms = {
            "as it is": [table],
            "sorted by the target": [table.sort_values(entry.target, kind="stable")],
            f"{_SUBSETS} shuffled subsets": subsets,
        }
        yield {"alarms on a real table": entry.name} | {
            form: sum(_alarms(rows, entry.target, entry.task) for rows in tables)
            for form, tables in forms.items()
        }


def main(folder):
    """`folder` holds real tables without traps, listed in its index.csv."""
    print_table(_simulated())
    print_table(_real(Path(folder)))
