"""A biplot, a discriminant plane on held-out rows, and how a search flatters its own error."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_iris, load_wine

from sevenfold import PCA, FeatureSelector, FoleySammon, LinearDiscriminantAnalysis

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 3.8), layout="constrained")

flowers = load_iris(as_frame=True).data.rename(columns=lambda name: name.removesuffix(" (cm)"))
PCA(2, scale=True).fit(flowers).biplot(flowers, ax=left)
left.set_title("Principal components of irises")

X, y = load_wine(return_X_y=True)
X = (X - X.mean(axis=0)) / X.std(axis=0)
places = FoleySammon(shrinkage="auto").fit(X[::2], y[::2]).transform(X[1::2])
for code in range(3):
    middle.scatter(*places[y[1::2] == code].T, s=14, label=f"grape {code + 1}")
middle.set(title="Foley-Sammon plane, held-out wines", xlabel="first", ylabel="second")
middle.legend(frameon=False)

y = np.arange(100) % 2
X = np.random.default_rng(0).normal(size=(100, 1000))
X[:, :3] += 1.3 * y[:, None]
curve = FeatureSelector(LinearDiscriminantAnalysis(), max_features=12).fit(X, y).curve_
right.fill_between(curve.sizes, curve.low, curve.high, alpha=0.15)
right.plot(curve.sizes, curve.errors, "o-", label="rows that the search did not see")
right.plot(curve.sizes, curve.apparent, "--", color="grey", label="rows that it saw")
right.set(title="3 useful columns among 1,000", xlabel="columns selected", ylabel="error rate")
right.set_ylim(top=0.45)
right.legend(frameon=False, loc="upper left")
figure.savefig("features.png", dpi=85)
