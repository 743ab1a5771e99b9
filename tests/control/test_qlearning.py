import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import assume, given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.sparse.csgraph import shortest_path

import sevenfold
from sevenfold import QLearning
from sevenfold.control import Maze, RewardMatrix
from sevenfold.core.errors import InputError
from tests.control.toys import Echo, Treadmill

# A ring of eight cells, numbered from 1, whose exit is cell 5.
RING_VALUES = {
    (1, 2): 64,
    (1, 4): 40.96,
    (2, 3): 80,
    (2, 1): 51.2,
    (3, 5): 100,
    (3, 2): 64,
    (4, 1): 51.2,
    (4, 6): 51.2,
    (6, 7): 64,
    (6, 4): 40.96,
    (7, 8): 80,
    (7, 6): 51.2,
    (8, 5): 100,
    (8, 7): 64,
    (5, 3): 0,
    (5, 8): 0,
}


def ring():
    rewards = np.full((8, 8), -1)
    for source, destination in RING_VALUES:
        rewards[source - 1, destination - 1] = 100 * (destination == 5)
    return rewards


def best_values(env, discount):
    """Value iteration on Gymnasium's own table."""
    table = env.unwrapped.P
    values = np.zeros((len(table), len(table[0])))
    for _ in range(300):
        ahead = discount * values.max(axis=1)
        for state, action in np.ndindex(values.shape):
            outcomes = table[state][action]
            values[state, action] = sum(p * (r + ahead[s] * (not end)) for p, s, r, end in outcomes)
    return values


@pytest.mark.parametrize(("synchronous", "steps"), [(True, 5), (False, None)])
def test_the_eight_cell_ring(synchronous, steps):
    model = QLearning(discount=0.8, learning_rate=1, synchronous=synchronous, random_state=0)
    expected = np.full((8, 8), -np.inf)
    for (source, destination), value in RING_VALUES.items():
        expected[source - 1, destination - 1] = value
    np.testing.assert_allclose(model.fit(ring(), steps).q_table_, expected, atol=1e-9)
    assert model.path(ring(), start=0) == [0, 1, 2, 4]


def test_four_sweeps_do_not_reach_the_far_side_of_the_ring():
    assert QLearning(discount=0.8, synchronous=True).fit(ring(), 4).q_table_[0, 3] == 0


def test_the_ring_as_a_continuing_task():
    values = QLearning(discount=0.8, random_state=0).fit(RewardMatrix(ring(), goals=[])).q_table_
    assert (values[2, 4], values[4, 2]) == pytest.approx((277.78, 222.22), abs=0.005)


def test_minus_one_can_be_a_reward():
    world = RewardMatrix([[-1, -1, -5], [np.nan, -1, -1], [0, 0, 0]], goals=[2], forbidden=None)
    assert QLearning(random_state=0).fit(world).path(world, start=0) == [0, 1, 2]


@pytest.mark.parametrize("hide_table", [False, True])
def test_the_shortest_way_along_the_cliff(hide_table):
    env = gym.Wrapper(gym.make("CliffWalking-v1")) if hide_table else "CliffWalking-v1"
    model = QLearning(random_state=0).fit(env, 20_000 if hide_table else None)
    assert model.score("CliffWalking-v1", episodes=2) == -13
    assert model.path(env) == [36, *range(24, 36), 47]


def test_taxi_is_solved_from_every_start():
    env = gym.make("Taxi-v4").unwrapped
    model = QLearning(random_state=0).fit("Taxi-v4")
    totals = []
    for start in np.flatnonzero(env.initial_state_distrib):
        env.s = start
        steps = [env.step(model.predict(env.s))]
        while not steps[-1][2] and len(steps) < 30:
            steps.append(env.step(model.predict(env.s)))
        totals.append(sum(step[1] for step in steps))
    assert np.mean(totals) == pytest.approx(7.93)  # the optimum over the 300 starts


@pytest.mark.parametrize(("synchronous", "tolerance"), [(True, 1e-9), (False, 0.02)])
def test_values_under_chance_approach_those_of_value_iteration(synchronous, tolerance):
    model = QLearning(discount=0.9, synchronous=synchronous, random_state=0)
    model.fit("FrozenLake-v1", None if synchronous else 2_000_000)
    expected = best_values(gym.make("FrozenLake-v1"), 0.9)
    np.testing.assert_allclose(model.q_table_, expected, atol=tolerance)


@pytest.mark.parametrize(("terminates", "value"), [(True, 1), (False, 2)])
def test_truncation_is_not_termination(terminates, value):
    model = QLearning(discount=0.5, learning_rate=1).fit(Treadmill(terminates), 100)
    assert model.q_table_[0, 0] == pytest.approx(value)
    assert model.predict(5) == -2


def test_a_wrapper_is_not_bypassed():
    env = gym.wrappers.TransformReward(gym.make("CliffWalking-v1"), lambda reward: 7)
    assert QLearning(discount=0, random_state=0).fit(env, 200).q_table_.max() == pytest.approx(7)


@pytest.mark.parametrize(
    "space",
    [
        spaces.MultiDiscrete([2, 3], start=[1, -1]),
        spaces.Box(0, 2, (1,), np.int32),
        spaces.Dict(a=spaces.MultiBinary(1), b=spaces.Tuple([spaces.Discrete(3, start=4)])),
    ],
)
def test_any_discrete_space(space, tmp_path):
    sevenfold.save(QLearning(random_state=0).fit(Echo(space), 500), tmp_path / "model")
    assert sevenfold.load(tmp_path / "model").score(Echo(space), episodes=30) == 0


@given(st.integers(0, 10_000), st.integers(2, 7), st.integers(2, 7))
def test_a_maze_is_left_by_a_shortest_way(seed, height, width):
    cells = np.random.default_rng(seed).choice(list("......#X"), (height, width))
    cells[0, 0], cells[-1, -1] = "S", "G"
    places = np.argwhere(~np.isin(cells, ["#", "X"]))
    distance = shortest_path(abs(places[:, None] - places).sum(axis=2) == 1)[0, -1]
    assume(np.isfinite(distance))
    maze = "\n".join(map("".join, cells))
    path = QLearning(random_state=seed).fit(maze).path(maze)
    assert (len(path) - 1, path[-1]) == (distance, (height - 1, width - 1))


def test_a_continuing_maze_pays_again_and_again():
    model = QLearning(discount=0.5, random_state=0).fit(Maze("SG", episodic=False))
    assert model.q_table_[0].max() == pytest.approx(100 / (1 - 0.25))


def test_the_pictures_show_the_actions():
    model = QLearning(random_state=0).fit(
        gym.make("FrozenLake-v1", desc=["FH", "SG"], is_slippery=False)
    )
    assert model.policy_text() == "vX\n>G"
    (arrows,) = model.plot_policy(Figure().add_subplot()).collections
    assert (arrows.U.tolist(), arrows.V.tolist()) == ([0, 1], [1, 0])
    model.fit(ring())
    (dots,) = model.plot_policy(Figure().add_subplot()).collections
    assert dots.get_offsets()[:3].tolist() == [[0, 1], [1, 2], [2, 4]]


def test_one_seed_gives_one_result():
    first, second = (QLearning(random_state=3).fit("Blackjack-v1", 300) for _ in range(2))
    np.testing.assert_array_equal(first.q_table_, second.q_table_)
    assert first.predict([(20, 5, 0), (12, 1, 0)]).shape == (2,)


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("CartPole-v1", "observations of CartPole-v1 are a continuous Box; use ARS"),
        (Echo(spaces.MultiBinary(70)), "too many states"),
        ("S.?\n..G", "Line 1 of the maze has '\\?'"),
        ("S..\n...", "no goal"),
        ("S#G", "No way leads"),
        ([[0, 1, 2]], "must be square"),
        ([[0, 0], [0, 0]], "name the goals"),
        ([[-1, -1], [-1, -1]], "No move"),
        (7, "not a int"),
    ],
)
def test_what_cannot_be_learnt_is_refused(env, message):
    with pytest.raises(InputError, match=message):
        QLearning().fit(env)


@pytest.mark.parametrize("state", [8, -1, 0.5, np.nan, "a", [[1, 2]]])
def test_an_unknown_state_is_refused(state):
    with pytest.raises(InputError, match="numbers"):
        QLearning().fit(ring()).predict(state)
