"""The boundaries of four kinds of network on the same two classes."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons

from sevenfold import (
    DecisionTreeClassifier,
    LVQClassifier,
    MLPClassifier,
    RBFClassifier,
    tree_to_network,
)

X, y = make_moons(200, noise=0.18, random_state=0)
X_test, y_test = make_moons(5000, noise=0.18, random_state=1)
tree = DecisionTreeClassifier(max_depth=4).fit(X, y)
rbf = RBFClassifier(6, random_state=0).fit(X, y)
lvq = LVQClassifier(3, random_state=0).fit(X, y)
models = {
    "MLP": MLPClassifier(random_state=0).fit(X, y),
    "RBF and its centres": rbf,
    "LVQ and its prototypes": lvq,
    "A tree as a network": tree_to_network(tree),
    "Softened": tree_to_network(tree, X, sharpness=8),
    "Trained on": tree_to_network(tree, X, sharpness=8, random_state=0).fit(X, y),
}

across, up = np.meshgrid(np.linspace(-1.6, 2.6, 200), np.linspace(-1.2, 1.7, 140))
grid = np.column_stack([across.ravel(), up.ravel()])
colours = np.array(["tab:blue", "tab:orange"])
figure, panels = plt.subplots(2, 3, figsize=(9, 4.8), layout="constrained")
for axes, (name, model) in zip(panels.flat, models.items(), strict=True):
    answers = model.predict(grid).reshape(across.shape)
    axes.contourf(across, up, answers, [-0.5, 0.5, 1.5], colors=colours, alpha=0.15)
    axes.scatter(*X.T, c=colours[y], s=6, linewidths=0)
    title = f"{name}: error {1 - model.score(X_test, y_test):.1%}"
    axes.set(xticks=[], yticks=[], xlim=(-1.6, 2.6), ylim=(-1.2, 1.7))
    axes.set_title(title, fontsize=10)
panels[0, 1].scatter(*rbf.centers_.T, marker="+", color="black")
panels[0, 2].scatter(*lvq.prototypes_.T, c=colours[lvq.prototype_classes_], edgecolors="black")
figure.savefig("networks.png", dpi=90)
