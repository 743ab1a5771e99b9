"""Two specialists, their weighted mean, and a gate that gives each its own region."""

import matplotlib.pyplot as plt
import numpy as np

from sevenfold import DecisionTreeRegressor, FusionRegressor, LinearRegression


def truth(x):
    return np.where(x < 0, np.floor(x / 1.5) + 1, 0.3 * x**2 - 0.6 * x)


rng = np.random.default_rng(0)
x = rng.uniform(-4.5, 4.5, size=(500, 1))
y = truth(x[:, 0]) + 0.15 * rng.normal(size=len(x))
members = [
    ("steps", DecisionTreeRegressor(max_leaf_nodes=6)),
    ("curve", LinearRegression(degree=4)),
]
mean = FusionRegressor(members, "weighted_mean").fit(x, y)
gate = FusionRegressor(members, "gating").fit(x, y)

grid = np.linspace(-4.5, 4.5, 600)[:, None]
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4), sharey=True, layout="constrained")
panels = {
    left: (
        "The members",
        {"tree of 6 leaves": mean.estimators_[0], "quartic": mean.estimators_[1]},
    ),
    right: ("Fused", {"weighted mean": mean, "gating": gate}),
}
colours = iter(["tab:blue", "tab:orange", "tab:purple", "tab:green"])
for axes, (title, models) in panels.items():
    axes.scatter(x, y, s=4, color="0.75")
    for name, model in models.items():
        predicted = model.predict(grid)
        miss = np.sqrt(np.mean((predicted - truth(grid[:, 0])) ** 2))
        axes.plot(grid, predicted, color=next(colours), label=f"{name}, RMSE {miss:.2f}")
    axes.set(title=title, xlabel="x")
    axes.legend(frameon=False)
left.set_ylabel("y")
figure.savefig("fusion.png", dpi=100)
