"""Print the figures of docs/benchmarks.md.

python -m benchmarks all [TABLES [RATINGS]] everything; these are the folders of real data
python -m benchmarks NAME [ARGUMENT...]     one benchmark
"""

import subprocess
import sys
from importlib import import_module

ON_RATINGS = ("ratings",)
ON_REAL_TABLES = ("accuracy", "efforts", "extrapolation", "false_alarms")
SELF_CONTAINED = (
    "honesty",
    "commands",
    "long_tables",
    "streaming",
    "cluster_overhead",
    "reading",
    "races",
    "fashion",
    "deep",
    "control",
)


def run_all(folder=None, ratings=None):
    """Each in a process of its own, so that none inherits another's memory or threads."""
    jobs = [(name, folder) for name in ON_REAL_TABLES if folder]
    jobs += [(name, ratings) for name in ON_RATINGS if ratings]
    for job in jobs + [(name,) for name in SELF_CONTAINED]:
        print(f"## {job[0]}\n", flush=True)
        subprocess.run([sys.executable, "-m", "benchmarks", *job], check=False)


def main(name="", *arguments):
    if name == "all":
        run_all(*arguments)
    elif name in ON_RATINGS + ON_REAL_TABLES + SELF_CONTAINED:
        import_module(f"benchmarks.{name}").main(*arguments)
    else:
        sys.exit(
            f"{__doc__}\nNAME is one of {', '.join(ON_RATINGS + ON_REAL_TABLES + SELF_CONTAINED)}."
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
