"""The networks of sevenfold.deep with their default settings.

python -m benchmarks deep [PART...]     PART is convolution, epoch, transfer, gan or recall

Needs the extra `deep`, skorch, and the Debian package dataset-fashion-mnist. The part gan writes
gan-samples.png into the current folder.
"""

import time
from functools import cache

import numpy as np

from benchmarks import fashion
from benchmarks.printing import print_table
from benchmarks.race import OURS
from sevenfold import deep

EPOCH_IMAGES = 4096
TRANSFER_IMAGES = 200
TRANSFER_TESTS = 300
DELAY = 50


@cache
def read(part):
    pixels, labels = fashion.read(part)
    return pixels.reshape(-1, 28, 28), labels


def fitted(model, *data):
    """The model, with the seconds that it took on the clock and on the processor."""
    start, start_cpu = time.perf_counter(), time.process_time()
    model.fit(*data)
    seconds = {
        "fit, s": f"{time.perf_counter() - start:.1f}",
        "fit, core s": f"{time.process_time() - start_cpu:.1f}",
    }
    return model, seconds


@cache
def fashion_network():
    return fitted(deep.ConvNetClassifier(random_state=0), *read("train"))


def convolution():
    """Fashion-MNIST, all 60,000 training and 10,000 test images"""
    model, seconds = fashion_network()
    yield {"accuracy": f"{model.score(*read('t10k')):.2%}", "epochs": model.n_iter_} | seconds


def epoch():
    """One epoch of the same network, optimiser and batch size; the best of three"""
    import skorch
    import torch

    from sevenfold.deep.networks import ConvNet

    X, y = (part[:EPOCH_IMAGES] for part in read("train"))
    ours = {"epochs": 1, "batch_size": 64, "validation_fraction": 0, "random_state": 0}
    models = {
        OURS: deep.ConvNetClassifier(**ours),
        f"{OURS}, float32": deep.ConvNetClassifier(mixed_precision=False, **ours),
        "skorch": skorch.NeuralNetClassifier(
            ConvNet((1, 28, 28), (32, 64, 128), 10),
            criterion=torch.nn.CrossEntropyLoss,
            optimizer=torch.optim.AdamW,
            max_epochs=1,
            batch_size=64,
            train_split=None,
            iterator_train__shuffle=True,
            verbose=0,
        ),
    }
    for name, model in models.items():
        runs = [fitted(model, X[:, None], y)[1] for _ in range(3)]
        best = min(runs, key=lambda seconds: float(seconds["fit, s"]))
        yield {"library": name, "images": EPOCH_IMAGES} | best


def transfer():
    """Learning from 200 images of Fashion-MNIST"""
    X, y = (part[:TRANSFER_IMAGES] for part in read("train"))
    X_test, y_test = (part[:TRANSFER_TESTS] for part in read("t10k"))
    models = {
        "from scratch": deep.ConvNetClassifier(random_state=0),
        "dinov2-small, frozen": deep.TransferClassifier(random_state=0),
    }
    for name, model in models.items():
        seconds = fitted(model, X, y)[1]
        accuracy = f"{model.score(X_test, y_test):.1%}"
        yield {"model": name, f"accuracy on {TRANSFER_TESTS}": accuracy} | seconds


def gan():
    """The classes of 5,000 samples of a GAN on Fashion-MNIST, as the network above sees them"""
    from matplotlib.image import imsave

    model, seconds = fitted(deep.GAN(random_state=0), read("train")[0])
    samples = model.sample(5000)
    probabilities = fashion_network()[0].predict_proba(samples)
    classes = probabilities.argmax(axis=1)
    sheet = np.zeros((10, 20, 28, 28))
    for label, row in enumerate(sheet):
        first = samples[classes == label][: len(row)]
        row[: len(first)] = first
    imsave("gan-samples.png", np.hstack(np.hstack(sheet)), cmap="gray")
    shares = np.bincount(classes, minlength=10) / len(classes)
    yield {
        "share of each class": " ".join(f"{share:.1%}" for share in shares),
        "recognised with 90% or more": f"{np.mean(probabilities.max(axis=1) >= 0.9):.0%}",
    } | seconds


def delayed_recall(n_sequences, delay, rng):
    """Random symbols; the class says whether the last is the one shown `delay` steps before."""
    symbols, same = rng.integers(4, size=(n_sequences, delay + 1)), rng.random(n_sequences) < 0.5
    symbols[:, -1] = (symbols[:, 0] + ~same * rng.integers(1, 4, n_sequences)) % 4
    cue = np.zeros((n_sequences, delay + 1, 1))
    cue[:, [0, -1]] = 1
    return np.concatenate([np.eye(4)[symbols], cue], axis=2), same


def recall():
    """Delayed recall across 50 steps of distracting symbols; chance is 50%"""
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(0)
    (X, y), (X_test, y_test) = (delayed_recall(2000, DELAY, rng) for _ in range(2))
    for name, model, shape in [
        ("logistic regression", LogisticRegression(max_iter=1000), (len(X), -1)),
        ("RecurrentClassifier", deep.RecurrentClassifier(random_state=0), X.shape),
    ]:
        seconds = fitted(model, X.reshape(shape), y)[1]
        accuracy = model.score(X_test.reshape(shape), y_test)
        yield {"model": name, "accuracy": f"{accuracy:.1%}"} | seconds


def main(*names):
    parts = {part.__name__: part for part in (convolution, epoch, transfer, gan, recall)}
    for name in names or parts:
        print(f"### {parts[name].__doc__}\n")
        print_table(parts[name]())


if __name__ == "__main__":
    main()
