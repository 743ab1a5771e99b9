"""A GAN learns to write digits, and a convolutional network reads what it wrote."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

from sevenfold import deep

digits = load_digits()
reader = deep.ConvNetClassifier((16, 32), epochs=4, random_state=0).fit(
    digits.images, digits.target
)
writer = deep.GAN(16, width=16, epochs=16, random_state=0).fit(digits.images)

sheets = {"Real digits": digits.images, "Samples of the GAN": writer.sample(1000)}
figure, panels = plt.subplots(1, 2, figsize=(7, 3.1), layout="constrained")
for axes, (title, images) in zip(panels, sheets.items(), strict=True):
    read_as = reader.predict(images)
    sheet = np.zeros((7, 10, 10, 10))
    for digit in range(10):
        first = images[read_as == digit][:7]
        sheet[: len(first), digit, 1:9, 1:9] = first
    axes.imshow(np.hstack(np.hstack(sheet)), cmap="gray_r")
    axes.set(title=title, xlabel="read as", yticks=[])
    axes.set_xticks(10 * np.arange(10) + 4.5, labels=range(10))
figure.savefig("deep_digits.png", dpi=90)
