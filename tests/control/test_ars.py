import concurrent.futures

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import sevenfold
from sevenfold import ARS
from sevenfold.control import rollouts
from sevenfold.control.environments import opened
from sevenfold.control.policy import LinearPolicy
from sevenfold.control.search import weight_step
from sevenfold.control.settings import SearchSettings
from sevenfold.core.errors import InputError
from sevenfold.store.model_file import from_bytes, to_bytes
from tests.control.toys import Aiming, Echo, Lingering


def outcome(model):
    return model.policy_, model.curve_, model.n_steps_, model.search_.weights


@pytest.mark.parametrize(
    ("n_top", "scale_step", "expected"),
    [
        (3, False, [2 / 3, -4 / 3, 1 / 3]),
        (3, True, np.array([2, -4, 1]) / 3 / np.std([3, 1, 1, 5, 1, 0])),
        (2, True, np.array([2, -4, 0]) / 2 / np.std([3, 1, 1, 5])),
    ],
)
def test_the_step_of_each_version(n_top, scale_step, expected):
    settings = SearchSettings(0.1, 0.5, 3, n_top, scale_step=scale_step)
    step = weight_step(np.eye(3)[:, None], np.array([3.0, 1, 1]), np.array([1.0, 5, 0]), settings)
    np.testing.assert_allclose(step[0], 0.1 * np.array(expected))


def test_equal_returns_make_no_step():
    assert not weight_step(
        np.ones((2, 1, 1)), np.ones(2), np.ones(2), SearchSettings(1, 1, 2, 2)
    ).any()


@pytest.mark.parametrize(
    ("settings", "env"),
    [
        ({"normalize": False, "scale_step": False, "n_top": 4, "learning_rate": 0.01}, Aiming()),
        ({"normalize": False}, Aiming()),
        ({}, Aiming(offset=1e9, scale=1e3)),
    ],
)
def test_each_version_finds_the_known_policy(settings, env):
    model = ARS(n_directions=4, random_state=0, **settings).fit(env, 4000)
    actions = model.predict([[env.offset + env.scale * place, 0.1] for place in (-1, 0, 1)])
    np.testing.assert_allclose(actions[:, 0], [-1, 1, 3], atol=0.25)
    assert model.n_steps_ == len(env.seen) <= 4000


def test_the_running_moments_are_those_of_the_observations():
    env = Aiming(offset=1e6)
    search = ARS(random_state=0).fit(env, 1).search_
    seen = np.array(env.seen[: search.n_inputs_seen])
    np.testing.assert_allclose(search.mean, seen.mean(axis=0), rtol=1e-14)
    np.testing.assert_allclose(search.squares / len(seen), seen.var(axis=0), atol=1e-12)


@pytest.mark.parametrize(("bonus", "last_return"), [(0, 10), (1, 3)])
def test_the_survival_bonus_is_removed_in_training_only(bonus, last_return):
    model = ARS(survival_bonus=bonus, max_episode_steps=10, random_state=0).fit(Lingering(), 1000)
    assert model.curve_[-1, 1] == last_return


@pytest.mark.parametrize("task", ["Swimmer-v5", "HalfCheetah-v5", "Hopper-v5", "Walker2d-v5"])
def test_direct_stepping_equals_gymnasium_to_the_bit(task):
    rng = np.random.default_rng(0)
    with opened(task) as env:
        direct, plain = rollouts.Player(env), rollouts.Player(gym.Wrapper(env))
        assert direct.rules
        assert not plain.rules
        shape = direct.actions.width, direct.observations.width
        for seed, size in enumerate([0, 0.02, 0.1, 0.5, 0.5, 3]):
            weights = size * rng.normal(size=shape)
            centre = rng.normal(size=shape[1])
            policy = LinearPolicy(
                weights, np.zeros(shape[0]), centre, *direct.actions.vector_bounds()
            )
            np.testing.assert_equal(direct.play(policy, seed, 200), plain.play(policy, seed, 200))


def test_a_task_with_options_keeps_them():
    env = gym.make("Hopper-v5", healthy_reward=3.0)
    assert rollouts.Player(env).rules is None
    model = ARS(n_directions=2, max_episode_steps=5).fit(env, 1)
    assert model.search_.settings[:5] == (0.01, 0.025, 2, 1, 3.0)
    assert model.score(env, 2) == pytest.approx(15, abs=3)


def test_rounds_play_cut_episodes_and_checks_whole_ones():
    env = Aiming()
    model = ARS(n_directions=3, rollout_steps=2, random_state=0).fit(env, 1)
    assert model.search_.round_steps == 6 * 2
    assert model.n_steps_ == len(env.seen) == 6 * 2 + 16 * 5


def test_a_stuck_search_starts_again_and_keeps_its_best_policy():
    def count_starts(model):
        starts.append(not model.search_.weights.any())

    starts = []
    model = ARS(n_directions=4, patience=1500, random_state=0)
    model.fit(Aiming(), 20_000, callback=lambda model: count_starts(model) or starts[-1])
    assert starts[-1]
    assert model.search_.n_inputs_seen == 0
    assert model.score(Aiming()) > -1  # zero weights earn -6.25
    starts = []
    model.set_params(patience=0).fit(Aiming(), model.n_steps_ + 1000, callback=count_starts)
    assert not any(starts)


@pytest.mark.parametrize("settings", [{}, {"patience": 1, "rollout_steps": 20}])
def test_a_checkpoint_resumes_to_the_same_result(settings):
    checkpoints = []
    whole = ARS(n_directions=4, n_jobs=1, random_state=0, **settings)
    whole.fit("CartPole-v1", 4000, callback=lambda model: checkpoints.append(to_bytes(model)))
    assert len(checkpoints) > 3
    resumed = from_bytes(bytes(checkpoints[2])).resume("CartPole-v1")
    np.testing.assert_equal(outcome(resumed), outcome(whole))
    shorter = sevenfold.ARS(**whole.get_params()).fit("CartPole-v1", 2500)
    np.testing.assert_equal(outcome(shorter.resume("CartPole-v1", 4000)), outcome(whole))
    with pytest.raises(InputError, match="learnt in CartPole-v1"):
        whole.resume("Pendulum-v1")


def test_workers_do_not_change_the_result(monkeypatch):
    def fit(n_jobs):
        return ARS(n_directions=4, n_jobs=n_jobs, random_state=0).fit("Hopper-v5", 3000)

    alone, answers = fit(1), []
    has_workers = rollouts.Team._has_workers

    def wait_for_workers(team):
        has_workers(team)
        concurrent.futures.wait(team._greetings)
        answers.append(has_workers(team))
        return answers[-1]

    monkeypatch.setattr(rollouts, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(rollouts.Team, "_has_workers", wait_for_workers)
    monkeypatch.setattr("sevenfold.control.ars.thread_count", int)
    np.testing.assert_equal(outcome(fit(2)), outcome(alone))
    assert set(answers) == {True}


def test_training_stops_at_the_target_and_is_scored_on_other_episodes():
    env = Aiming()
    model = ARS(random_state=0).fit(env, 100_000, target=-2)
    assert model.n_steps_ < 10_000
    assert len(model.search_.best_returns) >= 64
    training_seeds, env.seeds = set(env.seeds), []
    assert model.score(env) > -2
    assert training_seeds.isdisjoint(env.seeds)


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(3, start=-1),
        spaces.MultiDiscrete([[2], [2]]),
        spaces.Box(10, 12, (1, 2), np.int16),
        spaces.Dict(a=spaces.MultiBinary(1), b=spaces.Tuple([spaces.Discrete(2)])),
    ],
)
def test_any_space(space):
    model = ARS(learning_rate=0.1, noise=0.3, random_state=0).fit(Echo(space), 2000, target=0)
    assert from_bytes(bytes(to_bytes(model))).score(Echo(space), episodes=20) == 0


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        ("Hoper-v5", {}, "Cannot make the environment 'Hoper-v5'.*Hopper"),
        ("no such", {}, "Cannot make the environment"),
        (Echo(spaces.Text(3)), {}, "observation space Text is not supported"),
        (Aiming(bonus=np.nan), {}, "not finite"),
        (lambda: 3, {}, "must be a Gymnasium id"),
        (Aiming(), {"n_top": 17}, "n_top must be"),
        (Aiming(), {"noise": 0}, "noise must be"),
        (Aiming(), {"patience": -1}, "patience must be"),
    ],
)
def test_what_cannot_be_learnt_is_refused(env, settings, message):
    with pytest.raises(InputError, match=message):
        ARS(**settings).fit(env, 10)


@pytest.mark.parametrize("observation", [[1.0], [np.nan, 0], 3, [], [[1, 2], [3]]])
def test_a_wrong_observation_is_refused(observation):
    with pytest.raises(InputError, match=r"finite numbers of shape \(2,\)"):
        ARS().fit(Aiming(), 1).predict(observation)
