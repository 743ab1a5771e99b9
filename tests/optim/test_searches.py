import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sevenfold.core.errors import InputError
from sevenfold.optim import genetic_search, random_search
from sevenfold.optim.breeding import migrate
from sevenfold.optim.pareto import best_first, pareto_front

SEARCHES = [genetic_search, random_search]
BOX = [(-5.12, 5.12)]


def rastrigin(x):
    return (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=-1)


def bowl(x):
    return ((x - 1) ** 2).sum(axis=-1)


def generations_of(function=bowl, bounds=BOX * 6, **options):
    """Every batch of members that a genetic search scores."""
    seen = []

    def recorded(members):
        seen.append(members)
        return function(members)

    genetic_search(recorded, bounds, vectorized=True, random_state=0, **options)
    return seen


def test_breeding_solves_rastrigin_where_drawing_does_not():
    bred = genetic_search(rastrigin, BOX * 30, generations=600, vectorized=True, random_state=0)
    drawn = random_search(rastrigin, BOX * 30, rounds=600, vectorized=True, random_state=0)
    assert bred.value < 1e-3
    assert drawn.value > 200


def test_narrowing_beats_plain_random_search():
    plain, narrowed = (
        random_search(bowl, BOX * 8, narrowing=share, vectorized=True, random_state=0).value
        for share in (1.0, 0.92)
    )
    assert narrowed < 1e-4 < 1 < plain


@pytest.mark.parametrize(
    ("search", "options"), [(genetic_search, {}), (random_search, {"narrowing": 0.9})]
)
def test_bit_strings_are_found_and_each_is_scored_once(search, options):
    secret, seen = np.random.default_rng(9).random(40) < 0.5, []

    def mismatches(bits):
        seen.append(bits.tobytes())
        return np.sum(bits != secret)

    found = search(mismatches, n_bits=40, goal=0, random_state=0, **options)
    np.testing.assert_array_equal(found.x, secret)
    assert found.n_evaluations == len(seen) == len(set(seen))
    assert found.history[-2] > 0


@pytest.mark.parametrize("search", SEARCHES)
def test_threads_and_vectorising_do_not_change_the_result(search):
    results = [
        search(rastrigin, BOX * 3, population=8, random_state=1, **options)
        for options in ({}, {"n_jobs": 2}, {"vectorized": True})
    ]
    for other in results[1:]:
        np.testing.assert_array_equal(other.history, results[0].history)


@given(st.integers(0, 99), st.integers(1, 3), st.integers(0, 3), st.integers(4, 9))
def test_the_result_is_the_best_member_ever_scored(seed, islands, elite, population):
    scored = []

    def cost(x):
        scored.append(rastrigin(x))
        assert (x >= [-1, 2]).all()
        assert (x <= [0.5, 2]).all()
        return scored[-1]

    options = {"islands": islands, "elite": elite, "population": population, "generations": 12}
    found = genetic_search(cost, [(-1, 0.5), (2, 2)], random_state=seed, **options)
    assert found.value == min(scored) == rastrigin(found.x) == found.history[-1]
    assert (np.diff(found.history) <= 0).all()
    assert len(scored) == islands * (population + 11 * (population - elite))


def test_children_mix_the_genes_of_the_best_share_only():
    first, second = generations_of(generations=2, survivors=0.1, mutation=0, differences=0)
    parents = first[np.argsort(bowl(first))[:10]]
    inherited = second[:, None] == parents
    assert inherited.any(axis=1).all()
    assert inherited.any(axis=2).sum(axis=1).max() == 2


def test_mutation_falls_as_told():
    seen = generations_of(generations=5, mutation=(0.5, 0.0), differences=0)
    assert np.isin(seen[1], seen[0]).mean() == pytest.approx(0.5, abs=0.1)
    assert np.isin(seen[-1], np.concatenate(seen[:-1])).all()


def test_without_crossover_children_are_copies():
    first, second = generations_of(generations=2, crossover=0, mutation=0, differences=0)
    assert (second[:, None] == first).all(axis=2).any(axis=1).all()


@pytest.mark.parametrize("migrants", [0, 3])
def test_genes_leave_their_island_only_by_migration(migrants):
    options = {"mutation": 0, "differences": 0, "migration_interval": 1, "migrants": migrants}
    seen = generations_of(generations=3, islands=2, population=20, **options)
    assert np.isin(seen[-1][:18], seen[0][20:]).any() == bool(migrants)


def test_migrants_replace_the_worst_of_the_next_island():
    values = np.array([[1.0, 5, 9], [2, 6, 8], [3, 4, 7]])[:, :, None]
    members, values = migrate(values.copy(), values, 1)
    assert members[:, :, 0].tolist() == [[1, 3, 5], [1, 2, 6], [2, 3, 4]]


def test_gradient_steps_speed_the_search_up():
    options = {"generations": 10, "population": 20, "vectorized": True, "random_state": 0}
    plain = genetic_search(bowl, BOX * 50, **options)
    memetic = genetic_search(
        bowl, BOX * 50, gradient=lambda x: 2 * (x - 1), learning_rate=0.1, **options
    )
    assert memetic.value < plain.value / 100


@pytest.mark.parametrize("search", SEARCHES)
def test_differences_from_a_known_member_stay_in_bounds_and_never_lose_to_it(search):
    known = np.array([1.05, 0.5, 1.0, 100.0])
    found = search(bowl, (-0.1, 0.1), around=known, vectorized=True, random_state=0)
    assert np.abs(found.x - known).max() <= 0.1 + 1e-12
    assert found.history[0] <= bowl(known)


def test_two_criteria_give_the_known_front():
    def distances(x):
        return np.column_stack([(x**2).sum(axis=1), ((x - 2) ** 2).sum(axis=1)])

    found = genetic_search(distances, BOX * 2, generations=60, vectorized=True, random_state=0)
    # The front is the segment between the two centres, where the distances add up to its length.
    np.testing.assert_allclose(np.sqrt(found.front_values).sum(axis=1), np.sqrt(8), atol=0.1)
    along = np.sort(found.front.mean(axis=1))
    assert np.diff([0, *along, 2]).max() < 0.2


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=12))
def test_pareto_order_agrees_with_the_definition(points):
    def beats(a, b):
        return a != b and a[0] <= b[0] and a[1] <= b[1]

    values = np.array(points, float)
    unbeaten = {point for point in points if not any(beats(other, point) for other in points)}
    assert [points[row] for row in pareto_front(values, 99)] == sorted(unbeaten)
    ordered = [points[row] for row in best_first(values)]
    assert sorted(ordered) == sorted(points)
    assert not any(beats(later, point) for i, point in enumerate(ordered) for later in ordered[i:])


@pytest.mark.parametrize("search", SEARCHES)
def test_undefined_costs_lose(search):
    found = search(lambda x: x[0] if x[0] > 0 else np.nan, BOX, population=10, random_state=0)
    assert 0 < found.value < 0.1


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (bowl, {}, "either bounds"),
        (bowl, {"bounds": [(1, 0)]}, "pair"),
        (bowl, {"bounds": BOX * 2, "around": [0, 0, 0]}, "around"),
        (bowl, {"bounds": BOX, "mutation": (0.1, 2)}, "mutation"),
        (bowl, {"n_bits": 3, "gradient": bowl}, "no gradient"),
        (np.sum, {"bounds": BOX, "vectorized": True}, "each of 100"),
        (lambda x: np.nan, {"bounds": BOX, "generations": 2}, "every member"),
    ],
)
def test_bad_input_is_named(function, options, message):
    with pytest.raises(InputError, match=message):
        genetic_search(function, **options)
