"""Q-learning's policy in a maze, and augmented random search learning to balance a pole."""

import matplotlib.pyplot as plt

from sevenfold import ARS, QLearning

MAZE = """
S..#......
.#.#.##.#.
.#...X..#.
.####.###.
......#X..
.##X#...#G
"""

figure, (left, right) = plt.subplots(
    1, 2, figsize=(9, 3), layout="constrained", width_ratios=(3, 2)
)
QLearning(discount=0.9, random_state=0).fit(MAZE).plot_policy(left)
left.set_title("Q-learning in a maze")

balancer = ARS(n_directions=4, random_state=0)
balancer.fit("CartPole-v1", steps=50_000, target=475)
right.plot(*balancer.curve_.T, marker="o")
right.set(title="ARS on CartPole", xlabel="steps", ylabel="return")
right.locator_params("x", nbins=4)
figure.savefig("control.png", dpi=100)
