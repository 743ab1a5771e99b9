"""Draw what three detectors call normal when a tenth of the rows are not: anomalies.png."""

import numpy as np
from matplotlib.figure import Figure

import sevenfold

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 1)) + 0.3 * rng.normal(size=(400, 2))
X[:40] = [2.5, -2] + 0.4 * rng.normal(size=(40, 2))

detectors = {
    "robust=False: masked": sevenfold.GaussianAnomalyDetector(robust=False),
    "GaussianAnomalyDetector": sevenfold.GaussianAnomalyDetector(),
    "ResidualMonitor": sevenfold.ResidualMonitor(),
}
across, up = np.meshgrid(*[np.linspace(-4.5, 4.5, 200)] * 2)
grid = np.column_stack([across.ravel(), up.ravel()])

figure = Figure((10, 3.3), layout="constrained")
for axes, (title, detector) in zip(figure.subplots(1, 3), detectors.items(), strict=True):
    flagged = detector.fit_predict(X) < 0
    margin = detector.decision_function(grid).reshape(across.shape)
    axes.contourf(across, up, margin, [0, np.inf], colors="#e9f1fa")
    axes.scatter(*X.T, c=np.where(flagged, "#c9403a", "#2563a8"), s=8, linewidths=0)
    axes.set(title=title, xticks=[], yticks=[])
figure.savefig("anomalies.png", dpi=90)
