"""Searches on Rastrigin's function, and the front of a problem with two criteria."""

import matplotlib.pyplot as plt
import numpy as np

from sevenfold import genetic_search, random_search


def rastrigin(x):
    return (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=1)


def slopes(x):
    return 2 * x + 20 * np.pi * np.sin(2 * np.pi * x)


def two_criteria(x):
    """Kursawe's problem, whose front falls into pieces."""
    first = (-10 * np.exp(-0.2 * np.hypot(x[:, :-1], x[:, 1:]))).sum(axis=1)
    return np.column_stack([first, (np.abs(x) ** 0.8 + 5 * np.sin(x**3)).sum(axis=1)])


options = {"bounds": [(-5.12, 5.12)] * 30, "vectorized": True, "random_state": 0}
searches = {
    "random": random_search(rastrigin, rounds=300, **options),
    "random, narrowing": random_search(rastrigin, rounds=300, narrowing=0.98, **options),
    "genetic": genetic_search(rastrigin, **options),
    "memetic": genetic_search(rastrigin, gradient=slopes, learning_rate=0.002, **options),
}
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
for name, found in searches.items():
    left.semilogy(np.maximum(found.history, 1e-6), label=name)
left.set(title="Rastrigin, 30 variables", xlabel="generation", ylabel="lowest cost")
left.legend(frameon=False)

front = genetic_search(two_criteria, [(-5, 5)] * 3, elite=30, vectorized=True, random_state=0)
right.scatter(*front.front_values.T, s=8)
right.set(title="The front of two criteria", xlabel="first criterion", ylabel="second criterion")
figure.savefig("genetic_search.png", dpi=100)
