"""Draw the boundaries of five statistical classifiers on the same rows: discriminants.png."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_moons

import sevenfold

X, y = make_moons(160, noise=0.22, random_state=0)
X[y == 1] = X[y == 1] * [0.5, 1.0] + [0.2, -0.1]  # the second class is the narrower
X = X @ [[1.0, 0.7], [0.0, 1.0]]
classifiers = {
    "Euclidean": sevenfold.NearestCentroid(),
    "Fisher": sevenfold.LinearDiscriminantAnalysis(),
    "Quadratic": sevenfold.QuadraticDiscriminantAnalysis(),
    "Gaussian mixtures": sevenfold.DensityClassifier("mixture", random_state=0),
    "Parzen windows": sevenfold.DensityClassifier("parzen"),
    "Parzen, reject below 0.9": sevenfold.DecisionRule(sevenfold.DensityClassifier(), reject=0.9),
}
across, up = np.meshgrid(*np.linspace(X.min(axis=0) - 0.3, X.max(axis=0) + 0.3, 200).T)
grid = np.column_stack([across.ravel(), up.ravel()])

figure = Figure((9, 5.4), layout="constrained")
for axes, (name, classifier) in zip(figure.subplots(2, 3).flat, classifiers.items(), strict=True):
    answers = classifier.fit(X, y).predict(grid).reshape(across.shape)
    shades = ["white", "#cfe0f3", "#fadfc6"]  # don't know, then the two classes
    axes.contourf(across, up, answers, [-1.5, -0.5, 0.5, 1.5], colors=shades)
    axes.scatter(*X.T, c=np.where(y, "#d9731a", "#2563a8"), s=9, linewidths=0)
    axes.set(title=name, xticks=[], yticks=[])
figure.savefig("discriminants.png", dpi=90)
