"""Draw a dendrogram, rings by spectral clustering and a mix of regressions: shapes.png."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs, make_circles

import sevenfold
from sevenfold.report.dendrogram import plot_dendrogram
from sevenfold.report.figures import COLORS

figure = Figure((10, 3.3), layout="constrained")
left, middle, right = figure.subplots(1, 3)

tree = sevenfold.AgglomerativeClustering(3).fit(make_blobs(150, centers=3, random_state=1)[0])
plot_dendrogram(tree, left, branches=16).set_title("AgglomerativeClustering")

rings = make_circles(800, noise=0.05, factor=0.45, random_state=0)[0]
labels = sevenfold.SpectralClustering(2, random_state=0).fit_predict(rings)
middle.scatter(*rings.T, c=np.array(COLORS)[labels], s=7, linewidths=0)
middle.set(title="SpectralClustering", xticks=[], yticks=[])

rng = np.random.default_rng(0)
population = rng.integers(0, 2, 300)
x = rng.normal(4 * population, 0.9)
y = np.where(population, 9 - 1.5 * x, 2 * x) + 0.4 * rng.normal(size=300)
model = sevenfold.ClusterwiseRegressor(random_state=0).fit(x[:, None], y)
grid = np.linspace(x.min(), x.max(), 200)[:, None]
right.scatter(x, y, c=np.array(COLORS)[model.labels_], s=7, linewidths=0)
right.plot(grid, model.predict(grid), "k", linewidth=1.2)
right.set(title="ClusterwiseRegressor", xticks=[], yticks=[])
figure.savefig("shapes.png", dpi=90)
