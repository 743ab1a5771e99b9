"""Draw the elbow curve, and the clusters of k-means and of a mixture: clustering.png."""

import numpy as np
from matplotlib.figure import Figure

import sevenfold
from sevenfold.report.curves import plot_elbow

rng = np.random.default_rng(0)
centres = [[0, 0], [9, 1], [3, 9], [11, 10]]
shapes = [[[2.0, 0.6], [0, 0.6]], [[0.7, 0], [0, 0.7]], [[0.6, 0], [0, 1.6]], [[1.3, -1], [0, 0.6]]]
X = np.vstack([c + rng.normal(size=(120, 2)) @ s for c, s in zip(centres, shapes, strict=True)])

kmeans = sevenfold.KMeans("auto", random_state=0).fit(X)
mixture = sevenfold.GaussianMixture(kmeans.elbow_.suggested, random_state=0).fit(X)

figure = Figure((10, 3.3), layout="constrained")
left, middle, right = figure.subplots(1, 3)
plot_elbow(kmeans.elbow_, left).set_title("Elbow curve")

middle.scatter(*X.T, c=[f"C{label}" for label in kmeans.labels_], s=7, linewidths=0)
middle.plot(*kmeans.cluster_centers_.T, "kx")
middle.set(title="KMeans", xticks=[], yticks=[])

across, up = np.meshgrid(*np.linspace(X.min(axis=0) - 1, X.max(axis=0) + 1, 150).T)
density = mixture.score_samples(np.column_stack([across.ravel(), up.ravel()]))
right.scatter(*X.T, c="0.6", s=7, linewidths=0)
right.contour(across, up, np.exp(density).reshape(across.shape), [0.002, 0.01, 0.03], colors="C0")
right.set(title="GaussianMixture: density", xticks=[], yticks=[])
figure.savefig("clustering.png", dpi=90)
