"""Each module lists `RACES`: the estimators of one package beside their peers."""

import pkgutil
from importlib import import_module

from benchmarks.printing import print_table
from benchmarks.race import run


def main(*only):
    """Run the races whose 'module: name' holds every word of `only`."""
    for module in pkgutil.iter_modules(__path__):
        races = [
            race
            for race in import_module(f"{__name__}.{module.name}").RACES
            if all(word in f"{module.name}: {race.name}" for word in only)
        ]
        if races:
            print(f"### {module.name}\n")
            print_table(run(race) for race in races)
