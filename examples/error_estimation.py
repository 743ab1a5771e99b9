"""Draw an error estimate, theory, and learning and selection curves: error_estimation.png."""

import numpy as np
from matplotlib.figure import Figure

import sevenfold
from sevenfold.report import curves

N_FEATURES, DISTANCE = 20, 2.0

y = np.arange(300) % 2
X = np.random.default_rng(0).normal(size=(len(y), N_FEATURES))
X += np.outer(y, np.full(N_FEATURES, DISTANCE / N_FEATURES**0.5))
fisher = sevenfold.LinearDiscriminantAnalysis()

figure = Figure((9.5, 6.6), layout="constrained")
first, second, third, fourth = figure.subplots(2, 2).flat

curves.plot_estimate(sevenfold.estimate_error(fisher, X, y, method="loo"), first)
first.set_title("estimate_error")

curves.plot_expected_error(N_FEATURES, DISTANCE, second)
second.set_title("theory.expected_error")

curves.plot_learning_curve(sevenfold.learning_curve(fisher, X, y, random_state=0), third)
third.set_title("learning_curve")

grid = {"n_neighbors": range(10, 70), "weights": ["uniform", "distance"]}
neighbours = sevenfold.KNeighborsClassifier()
selection = sevenfold.selection_curves(neighbours, X, y, grid, random_state=0)
curves.plot_selection_curves(selection, fourth)
fourth.set_title("selection_curves")

figure.savefig("error_estimation.png", dpi=85)
