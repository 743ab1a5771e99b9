"""The settings of augmented random search, and their defaults for each task."""

from typing import Any, NamedTuple

from sevenfold.core.validation import check_choice, check_number


class SearchSettings(NamedTuple):
    """The parameters of `ARS` with every default filled in."""

    learning_rate: float
    noise: float
    n_directions: int
    n_top: int
    survival_bonus: float = 0.0
    normalize: bool = True
    scale_step: bool = True
    fit_intercept: bool = False
    rollout_steps: int = 0
    patience: int = 0


# Beside each is the default budget. The last three are those of Mania, Guy and Recht (2018); with
# theirs, the first three settle on a poor gait for many seeds.
_TASKS = {
    "Swimmer": (SearchSettings(0.1, 0.1, 4, 2, patience=150_000), 1_500_000),
    "Hopper": (
        SearchSettings(0.01, 0.025, 8, 4, survival_bonus=1.0, patience=1_000_000),
        7_000_000,
    ),
    "HalfCheetah": (
        SearchSettings(0.01, 0.03, 8, 6, rollout_steps=200, patience=800_000),
        4_000_000,
    ),
    "Walker2d": (SearchSettings(0.03, 0.025, 40, 30, survival_bonus=1.0), 25_000_000),
    "Ant": (SearchSettings(0.015, 0.025, 60, 20, survival_bonus=1.0), 25_000_000),
    "Humanoid": (SearchSettings(0.02, 0.0075, 230, 230, survival_bonus=5.0), 100_000_000),
}
_ANY_OTHER = SearchSettings(0.02, 0.05, 16, 8, fit_intercept=True), 500_000


def task_defaults(env: Any) -> tuple[SearchSettings, int]:
    """The settings for `env`, and the steps to spend on it."""
    spec = env.unwrapped.spec
    if spec is None or spec.namespace or spec.name not in _TASKS:
        return _ANY_OTHER
    settings, steps = _TASKS[spec.name]
    bonus = spec.kwargs.get("healthy_reward", settings.survival_bonus)
    return settings._replace(survival_bonus=bonus), steps


def overridden(defaults: SearchSettings, parameters: dict[str, Any]) -> SearchSettings:
    """The defaults with those of `parameters` that are not None, checked."""
    given = {
        name: parameters[name] for name in SearchSettings._fields if parameters[name] is not None
    }
    settings = defaults._replace(**given)
    check_number("learning_rate", settings.learning_rate, above=0, at_most=1e100)
    check_number("noise", settings.noise, above=0, at_most=1e100)
    check_number("n_directions", settings.n_directions, at_least=1, whole=True)
    check_number("survival_bonus", settings.survival_bonus, at_least=-1e100, at_most=1e100)
    for name in ("rollout_steps", "patience"):
        check_number(name, getattr(settings, name), at_least=0, whole=True)
    for name in ("normalize", "scale_step", "fit_intercept"):
        check_choice(name, getattr(settings, name), (True, False))
    if "n_top" not in given:
        share = defaults.n_top / defaults.n_directions
        settings = settings._replace(n_top=max(1, round(share * settings.n_directions)))
    check_number("n_top", settings.n_top, at_least=1, at_most=settings.n_directions, whole=True)
    return settings
