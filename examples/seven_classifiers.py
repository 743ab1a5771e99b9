"""One neuron's boundary at each stage of its training, and its errors along the way."""

import matplotlib.pyplot as plt
import numpy as np

from sevenfold import SingleLayerPerceptron
from sevenfold.report.stage_plots import TITLES, plot_boundary, plot_errors

rng = np.random.default_rng(3)
y = np.repeat([0, 1], 50)
figure = plt.figure(figsize=(10, 7.6), layout="constrained")
overlapping, separable, curves = figure.subfigures(3, height_ratios=[2, 2, 3])

for row, title, gap in [
    (overlapping, "Overlapping classes", 1),
    (separable, "Separable ones", 2.2),
]:
    X = rng.normal(size=(100, 2)) @ [[1, 0.9], [0, 0.4]] + np.outer(y, [gap, 0])
    X[-4:] += [4, 0.5]  # far off, but on the right side
    stages = SingleLayerPerceptron(scale=False, random_state=0).fit(X, y).stages_
    row.suptitle(f"{title}, with four far-off rows")
    for axes, (name, stage) in zip(row.subplots(1, len(stages)), stages.items(), strict=True):
        plot_boundary(axes, stage, X, X, y, ["first", "second"])
        axes.set(title=TITLES[name], xticks=[], yticks=[])

X = rng.normal(size=(100, 40)) + np.outer(y, np.full(40, 0.4))
model = SingleLayerPerceptron(random_state=0).fit(X, y)
curves.suptitle("With 100 rows and 40 columns, training for longer does harm")
plot_errors(curves.subplots(), model.trajectory_, model.point_)
figure.savefig("seven_classifiers.png", dpi=78)
