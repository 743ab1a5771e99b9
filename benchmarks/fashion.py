"""A 784-256-128-10 network on Fashion-MNIST, beside PyTorch on the same processor.

Needs PyTorch and the Debian package dataset-fashion-mnist.
"""

import gzip
import time
from pathlib import Path

import numpy as np

from benchmarks.printing import print_table
from benchmarks.race import OURS
from sevenfold import MLPClassifier

FOLDER = Path("/usr/share/datasets/fashion-mnist")
HIDDEN = (256, 128)
BATCH_SIZE = 128
EPOCHS = 15


def read(part):
    """The pixels, from 0 to 1, and the labels of "train" or "t10k"."""
    images = gzip.decompress((FOLDER / f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((FOLDER / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    pixels = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784)
    return pixels / np.float32(255), np.frombuffer(labels, np.uint8, offset=8).astype(np.int64)


def train_ours(X, y, epochs):
    model = MLPClassifier(HIDDEN, batch_size=BATCH_SIZE, max_iter=epochs, random_state=0)
    return model.fit(X, y).predict


def train_pytorch(X, y, epochs):
    """The quickest plain loop: tensors in memory, no data loader, and the fused Adam."""
    import torch
    from torch import nn

    torch.manual_seed(0)
    first, second = HIDDEN
    network = nn.Sequential(
        nn.Linear(784, first), nn.ReLU(), nn.Linear(first, second), nn.ReLU(), nn.Linear(second, 10)
    )
    optimizer = torch.optim.Adam(network.parameters(), lr=0.001, fused=True)
    inputs, labels = torch.from_numpy(X), torch.from_numpy(y)
    for _ in range(epochs):
        for rows in torch.randperm(len(X)).split(BATCH_SIZE):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(inputs[rows]), labels[rows]).backward()
            optimizer.step()
    return lambda X_new: network(torch.from_numpy(X_new)).argmax(dim=1).numpy()


def main(epochs=EPOCHS):
    (X, y), (X_test, y_test) = read("train"), read("t10k")

    def measure(name, train):
        train(X[:1000], y[:1000], 1)  # imports and compiles
        start = time.perf_counter()
        predict = train(X, y, epochs)
        seconds = time.perf_counter() - start
        accuracy = np.mean(predict(X_test) == y_test)
        return {
            "library": name,
            f"{epochs} epochs, s": f"{seconds:.1f}",
            "accuracy": f"{accuracy:.2%}",
        }

    print("### Fashion-MNIST, 784-256-128-10\n")
    print_table(measure(*entry) for entry in {OURS: train_ours, "PyTorch": train_pytorch}.items())


if __name__ == "__main__":
    main()
