"""Write a tiny model file, with its answers, for each estimator that has none in this format.

Run as `python -m tests.golden.write`. Files that exist are left alone: they stand for the files
that users have, so a change that breaks them needs a new format version that still reads them.
"""

import json
from pathlib import Path

import sevenfold
from sevenfold.store.model_file import FORMAT_VERSION
from tests.catalogue import NAMES, answers, fitted

CURRENT = Path(__file__).parent / f"v{FORMAT_VERSION}"


def main():
    CURRENT.mkdir(exist_ok=True)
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
