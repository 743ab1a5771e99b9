"""Why lists need their own model: the best-rated items are not those that people go on to pick."""

import matplotlib.pyplot as plt
import numpy as np

from sevenfold import CollaborativeRecommender
from sevenfold.recommend import held_out_scores

# Tastes decide both what people watch and how they rate it; fame decides only the first.
rng = np.random.default_rng(0)
tastes, traits = rng.normal(size=(1000, 4)), rng.normal(size=(400, 4))
appeal, fame = tastes @ traits.T / 2, rng.normal(size=400)
watched = rng.random(appeal.shape) < 0.03 * np.exp(fame + 0.8 * appeal)
stars = np.clip(np.round(2.7 + 0.8 * appeal + 0.6 * rng.normal(size=appeal.shape)), 1, 5)
pairs, ratings = np.argwhere(watched), stars[watched]

models = {
    "default": CollaborativeRecommender(),
    "lists by predicted rating": CollaborativeRecommender(rating_weight=100),
    "biases and picks only": CollaborativeRecommender(n_factors=0),
}
scores = [held_out_scores(model, pairs, ratings) for model in models.values()]

figure, panels = plt.subplots(1, 2, figsize=(9, 2.4), sharey=True, layout="constrained")
measures = {"rmse": "RMSE of ratings (lower is better)", "ndcg": "nDCG@10 (higher is better)"}
for axes, (measure, title) in zip(panels, measures.items(), strict=True):
    values = [score[measure]["value"] for score in scores] + [scores[0][measure]["baseline"]]
    colours = ["tab:blue", "lightsteelblue", "lightsteelblue", "silver"]
    bars = axes.barh([*models, "mean, popularity"], values, color=colours)
    axes.bar_label(bars, fmt="%.3f", padding=3)
    axes.set(title=title, xlim=(0, 1.15 * max(values)))
    axes.spines[["top", "right"]].set_visible(False)
panels[0].invert_yaxis()
figure.savefig("recommenders.png", dpi=100)
