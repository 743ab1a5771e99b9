"""What `sevenfold control` found: its result, its learning curve and its page."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter
from scipy.special import stdtrit

from sevenfold.core.types import Array
from sevenfold.core.wording import counted
from sevenfold.report.figures import chart, panels
from sevenfold.report.page import render
from sevenfold.report.text import number


def control_result(model: Any, returns: Array, stopped_by: str | None) -> dict[str, Any]:
    """The content of control.json, given the returns of fresh episodes."""
    mean, deviation = returns.mean(), returns.std(ddof=1)
    margin = stdtrit(len(returns) - 1, 0.975) * deviation / math.sqrt(len(returns))
    verdict = f"The policy earns {number(mean)} "
    if np.ptp(returns):
        verdict += (
            f"on average over {counted(len(returns), 'fresh episode')} "
            f"(95% interval {number(mean - margin)} to {number(mean + margin)})."
        )
    else:
        verdict += f"in each of {counted(len(returns), 'fresh episode')}."
    is_search = hasattr(model, "search_")
    return {
        "environment": model.environment_,
        "method": "ARS" if is_search else "Q-learning",
        "steps": model.n_steps_,
        "stopped_by": stopped_by,
        "verdict": verdict,
        "return": {"value": mean, "low": mean - margin, "high": mean + margin},
        "returns": returns,
        "settings": model.search_.settings._asdict() if is_search else model.get_params(),
        "curve": [{"steps": int(steps), "return": earned} for steps, earned in model.curve_],
    }


def curve_csv(model: Any) -> str:
    return "steps,return\n" + "".join(f"{steps:.0f},{earned}\n" for steps, earned in model.curve_)


def control_report(model: Any, result: dict[str, Any]) -> str:
    """The page about one run."""

    def plot_curve(axes: Axes) -> None:
        axes.plot(*model.curve_.T, marker="o" if len(model.curve_) < 50 else "")
        axes.set(title="Learning curve", xlabel="steps", ylabel="return")
        if result["method"] != "ARS":  # Q-learning's points lie ever further apart
            axes.set_xscale("log")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))

    def plot_returns(axes: Axes) -> None:
        axes.plot(np.arange(len(result["returns"])) + 1, np.sort(result["returns"]), "o")
        axes.set(title="Fresh episodes", xlabel="episodes, worst first", ylabel="return")
        axes.locator_params("x", integer=True)

    policy = None
    if hasattr(model, "plot_policy"):
        rows, columns = model.grid_.cells.shape if model.grid_ else (2, 5)
        policy = panels(
            lambda figure: model.plot_policy(figure.add_subplot()),
            "The best action in each state",
            (8, min(max(7 * rows / columns, 1.5), 5)),
        )
    return render(
        "control.html",
        result=result,
        curve=chart(plot_curve, "The return along the training"),
        returns=chart(plot_returns, "The return of each fresh episode"),
        policy=policy,
    )
