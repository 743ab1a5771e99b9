"""Opening Gymnasium environments, and what can be known about one without playing it."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from sevenfold.core.errors import InputError
from sevenfold.core.extras import import_extra
from sevenfold.core.validation import check_number

EPISODE_STEPS = 1000
_HARMLESS_WRAPPERS = {"TimeLimit", "OrderEnforcing", "PassiveEnvChecker"}


def maker_of(env: Any) -> Callable[[], Any] | None:
    """A function that makes fresh copies of `env`, in any process; None for a ready one."""
    gymnasium = import_extra("gymnasium", "control", "A Gymnasium environment")
    if isinstance(env, gymnasium.Env):
        return None
    if callable(env):
        return env
    if not isinstance(env, str):
        raise InputError(
            "The environment must be a Gymnasium id, a single gymnasium.Env or a function that "
            f"makes one, not a {type(env).__name__}"
        )
    # Another process knows nothing of what was registered in this one, so the entry travels.
    return partial(_make, env, gymnasium.registry.get(env))


@contextmanager
def opened(env: Any) -> Iterator[Any]:
    """The environment itself. It is closed afterwards only if it was made here."""
    maker = maker_of(env)
    if maker is None:
        yield env
        return
    made = maker()
    if isinstance(made, str) or maker_of(made) is not None:
        raise InputError(f"The function must return an environment, not a {type(made).__name__}")
    with closing(made):
        yield made


def _make(name: str, entry: Any) -> Any:
    import gymnasium

    try:
        with _mujoco_silenced(name, entry), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*is out of date")
            return gymnasium.make(entry or name, disable_env_checker=True)
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"Cannot make the environment {name!r}: {error}") from error


@contextmanager
def _mujoco_silenced(name: str, entry: Any) -> Iterator[None]:
    """MuJoCo remarks on Gymnasium's own model files, and would leave a log file for it."""
    if not str(getattr(entry, "entry_point", "")).startswith("gymnasium.envs.mujoco"):
        yield
        return
    mujoco = import_extra("mujoco", "control", name)
    before = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda remark: None)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(before)


def name_of(env: Any) -> str:
    spec = env.unwrapped.spec
    return spec.id if spec else type(env.unwrapped).__name__


def stock_class(env: Any) -> str:
    """The class's module if `env` is Gymnasium's own and no wrapper alters its steps, else ""."""
    while env is not env.unwrapped:
        if type(env).__name__ not in _HARMLESS_WRAPPERS:
            return ""
        env = env.env
    module = type(env).__module__
    return module.removeprefix("gymnasium.envs.") if module.startswith("gymnasium.envs.") else ""


def episode_limit(env: Any, wanted: int | None) -> int:
    """The most steps of an episode. Without a limit, a policy that goes round would never end."""
    check_episode_steps(wanted)
    own = env.spec and env.spec.max_episode_steps
    return min(filter(None, [wanted, own]), default=EPISODE_STEPS)


def check_episode_steps(wanted: int | None) -> None:
    if wanted is not None:
        check_number("max_episode_steps", wanted, at_least=1, whole=True)
