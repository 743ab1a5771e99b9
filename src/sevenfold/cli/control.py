"""`sevenfold control`: learn a policy from rewards, and score it on fresh episodes."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from sevenfold.cli import options
from sevenfold.cli.results import MODEL_FILE, ResultFolder, to_json
from sevenfold.core.errors import InputError

if TYPE_CHECKING:
    from sevenfold.auto.stopping import Stop

REPORT_FILE, RESULT_FILE, CURVE_FILE = "control.html", "control.json", "curve.csv"
CHECKPOINT_FILE = "checkpoint.sevenfold"
CHECKPOINT_SECONDS = 10.0

_MOST_MAZE_BYTES = 1_000_000
_WIDEST_PRINTED_GRID = 60

Environment = Annotated[
    str,
    Argument(metavar="ENV", help="A Gymnasium id such as Hopper-v5, or a text file with a maze."),
]
Method = Annotated[
    Literal["auto", "q-learning", "ars"],
    Option("--method", help="auto takes Q-learning where states and actions are discrete."),
]
Steps = Annotated[
    int | None,
    Option("--steps", metavar="N", min=1, help="Steps of training in all. [default: by task]"),
]
Target = Annotated[
    float | None, Option("--target", metavar="RETURN", help="Stop ARS once it earns this much.")
]
MaxSeconds = Annotated[
    float | None,
    Option("--max-seconds", metavar="S", min=0, help="Start no round of training after this."),
]
Episodes = Annotated[
    int, Option("--episodes", metavar="N", min=2, help="Fresh episodes for the score.")
]
Resume = Annotated[
    bool, Option("--resume", help="Go on with the ARS run in the folder for the results.")
]
OutFolder = Annotated[
    Path | None,
    Option(
        "--out", "-o", metavar="DIR", help="The folder for the results. [default: ENV-sevenfold]"
    ),
]


def control(
    env: Environment,
    method: Method = "auto",
    steps: Steps = None,
    target: Target = None,
    max_seconds: MaxSeconds = None,
    episodes: Episodes = 100,
    resume: Resume = False,
    out: OutFolder = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Learn a policy from rewards and score it.

    Writes model.sevenfold, control.html, control.json and curve.csv.
    """
    names = MODEL_FILE, REPORT_FILE, RESULT_FILE, CURVE_FILE
    folder = ResultFolder(env, out, names, force=force or resume)
    if (folder.path / CHECKPOINT_FILE).is_file() and not (force or resume):
        raise InputError(
            f"{folder.path} holds an unfinished run; add --resume to go on, or --force to restart"
        )

    from sevenfold.cli import terminal

    with terminal.working("Making the environment") as advance:
        from sevenfold.auto.stopping import Stop
        from sevenfold.control import ARS
        from sevenfold.core.workers import connected
        from sevenfold.report.control import control_result

        task = _read_maze(Path(env)) if Path(env).is_file() or env.endswith(".txt") else env
        model = _saved_search(folder.path) if resume else _new_learner(task, method, seed)
        stop = Stop(max_seconds)
        settings: dict[str, Any] = {"callback": _watcher(folder, advance, stop)}
        if isinstance(model, ARS):
            model.n_jobs, settings["target"] = jobs, target
        elif target is not None:
            raise InputError("--target is for ARS; Q-learning ends when its steps are spent")
        with connected(scheduler), stop.on_ctrl_c():
            (model.resume if resume else model.fit)(task, steps, **settings)
            stopped_by = stop.cause if stop.due(1) else None
            advance("Scoring", 0, None)
            result = control_result(model, model.evaluate(task, episodes, seed), stopped_by)
            advance("Writing the report", 0, None)
            _write(model, result, folder)
    if as_json:
        print(to_json(result), end="")
    else:
        _print(model, result, folder.path)


def _read_maze(path: Path) -> Any:
    from sevenfold.control import Maze

    if path.stat().st_size > _MOST_MAZE_BYTES:
        raise InputError(f"{path} is too large for a maze")
    return Maze(path.read_text("utf-8-sig", errors="replace"))


def _new_learner(task: Any, method: str, seed: int) -> Any:
    from sevenfold.control import ARS, QLearning
    from sevenfold.control.tasks import is_tabular

    if method == "q-learning" or (method == "auto" and is_tabular(task)):
        return QLearning(random_state=seed)
    return ARS(random_state=seed)


def _saved_search(folder: Path) -> Any:
    from sevenfold.store import load

    for path in filter(Path.is_file, [folder / CHECKPOINT_FILE, folder / MODEL_FILE]):
        model = load(path)
        if not hasattr(model, "search_"):
            raise InputError(f"Only ARS can resume, and {path} holds a {type(model).__name__}")
        return model
    raise InputError(f"There is no run to resume in {folder}")


def _watcher(
    folder: ResultFolder, advance: Callable[..., None], stop: "Stop"
) -> Callable[[Any], bool]:
    """A callback that shows progress, writes checkpoints and says when to stop."""
    from sevenfold.report.text import number
    from sevenfold.store.model_file import to_bytes

    saved = time.monotonic()

    def watch(model: Any) -> bool:
        nonlocal saved
        now, returns = time.monotonic(), model.curve_[:, 1]
        step = (
            f"{model.n_steps_:,} steps: return {number(returns[-1])}, best {number(max(returns))}"
        )
        advance(step, model.n_steps_, model.planned_steps_)
        if hasattr(model, "resume") and now - saved >= CHECKPOINT_SECONDS:
            folder.write({CHECKPOINT_FILE: to_bytes(model)})
            saved = now
        return stop.due(1)

    return watch


def _write(model: Any, result: dict[str, Any], folder: ResultFolder) -> None:
    from sevenfold.report.control import control_report, curve_csv
    from sevenfold.store.model_file import to_bytes

    if hasattr(model, "n_jobs"):
        model.n_jobs = None  # --jobs is about this machine, and the file may go to another
    folder.write(
        {
            MODEL_FILE: to_bytes(model),
            REPORT_FILE: control_report(model, result),
            RESULT_FILE: to_json(result),
            CURVE_FILE: curve_csv(model),
        }
    )
    (folder.path / CHECKPOINT_FILE).unlink(missing_ok=True)


def _print(model: Any, result: dict[str, Any], folder: Path) -> None:
    from sevenfold.cli.terminal import say

    say(f"{result['method']} in {result['environment']}: {result['steps']:,} steps of training")
    if result["stopped_by"]:
        advice = "; add --resume to go on" if hasattr(model, "resume") else ""
        say(f"Training was stopped by {result['stopped_by']}{advice}.")
    grid = getattr(model, "grid_", None)
    if grid and max(grid.cells.shape) <= _WIDEST_PRINTED_GRID:
        say()
        for line in model.policy_text().splitlines():
            say(f"  {line}", unbroken=True)
    say()
    say(result["verdict"], "bold")
    say(f"Policy: {folder / MODEL_FILE}", unbroken=True)
    say(f"Report: {folder / REPORT_FILE}", unbroken=True)
