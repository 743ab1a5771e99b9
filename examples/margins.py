"""The margin and the support vectors of a Gaussian-kernel machine as C grows."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons

from sevenfold import SVC

X, y = make_moons(120, noise=0.22, random_state=0)
across, up = np.meshgrid(np.linspace(-1.7, 2.7, 160), np.linspace(-1.2, 1.7, 120))
grid = np.column_stack([across.ravel(), up.ravel()])

figure, panels = plt.subplots(1, 3, figsize=(10, 3), sharey=True, layout="constrained")
for axes, C in zip(panels, (0.2, 3, 300), strict=True):
    model = SVC(C=C, gamma=1.0).fit(X, y)
    scores = model.decision_function(grid).reshape(across.shape)
    axes.contourf(across, up, scores, [-1, 1], colors=["0.9"])
    axes.contour(across, up, scores, [0], colors="black", linewidths=1)
    axes.scatter(*X.T, s=10, c=np.where(y, "tab:orange", "tab:blue"))
    axes.scatter(*model.support_vectors_.T, s=45, facecolors="none", edgecolors="0.3", lw=0.6)
    title = f"C = {C:g}: margin {model.margin_[0]:.2f}, {len(model.support_)} support vectors"
    axes.set_title(title, fontsize=10)
    axes.set_xlabel("first feature")
panels[0].set_ylabel("second feature")
figure.savefig("margins.png", dpi=90)
