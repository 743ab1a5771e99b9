"""Write a tiny model file, with its answers, for each estimator that has none in this format.

Run as `python -m tests.golden.write`. Files that exist are left alone: they stand for the files
that users have, so a change that breaks them needs a new format version that still reads them.
"""

import json
import shutil
import tempfile
from pathlib import Path

import sevenfold
from sevenfold.store.model_file import FORMAT_VERSION
from tests.catalogue import NAMES, answers, fitted
from tests.golden import tables

CURRENT = Path(__file__).parent / f"v{FORMAT_VERSION}"


def write_table_models(kept):
    kept.mkdir(parents=True, exist_ok=True)
    rows = kept / "rows.csv"
    if not rows.exists():
        tables.table(4, seed=1).to_csv(rows, index=False)
    for name in tables.COMMANDS:
        path = kept / f"{name}.sevenfold"
        if not path.exists():
            with tempfile.TemporaryDirectory() as folder:
                shutil.copy(tables.write_model(name, Path(folder)), path)
            tables.write_answers(path, rows, path.with_suffix(".csv"))


def main():
    write_table_models(CURRENT / "commands")
    for name in NAMES:
        path = CURRENT / f"{name}.sevenfold"
        if path.exists():
            continue
        model, X = fitted(name)
        X = X[:5].round(2)
        expected = {method: answer.tolist() for method, answer in answers(model, X).items()}
        path.with_suffix(".json").write_text(json.dumps({"X": X.tolist(), "answers": expected}))
        sevenfold.save(model, path)
        print(f"{path}: {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
