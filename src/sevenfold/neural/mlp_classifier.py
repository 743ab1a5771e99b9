"""The multilayer perceptron for classes."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import is_multilabel

from sevenfold.core.errors import InputError
from sevenfold.core.losses import sigmoid
from sevenfold.core.state import require
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import class_codes
from sevenfold.neural.base import Targets
from sevenfold.neural.class_targets import class_targets, output_activation, probabilities, winners
from sevenfold.neural.examples import Sample
from sevenfold.neural.mlp_base import MultilayerPerceptron, has_update_rule


class MLPClassifier(ClassifierMixin, MultilayerPerceptron):
    """A multilayer perceptron for classes, or for several yes-or-no labels at once.

    Inputs are standardised inside, so they may come in any units.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default=(100,)
        The neurons in each hidden layer.
    activation : str or sequence of str, default="relu"
        "relu", "leaky_relu", "prelu" (a learnt slope a layer), "tanh", "logistic" (or "sigmoid"),
        "identity" (or "linear"), "softmax" or "threshold"; or one of these for each hidden layer.
        "threshold" has no gradient: set it after training, or train by "genetic" or "random".
    solver : str, default="adam"
        An update rule: "adam", "sgd", "momentum", "nesterov", "adagrad", "rmsprop", "adadelta",
        "adamax", "nadam" or "amsgrad". A method on all rows at once: "lbfgs", "cg" or "lm"
        (Levenberg-Marquardt, up to 3,000 weights). A search: "genetic", "memetic" or "random".
    loss : {"log_loss", "squared_error"}, default="log_loss"
        Squared error is taken on logistic outputs.
    targets : pair of float, default=(0.0, 1.0)
        The outputs wanted for a wrong and for the right class. (0.1, 0.9) keeps weights finite.
    alpha : float, default=0.0001
        Weight decay, with scikit-learn's strength. A negative value rewards large weights.
    batch_size : int, "auto" or None, default="auto"
        Rows a step: 1 for stochastic descent, None for all. "auto" is a sixteenth of the rows,
        but from 16 to 200.
    learning_rate : {"constant", "invscaling", "adaptive", "success"}, default="constant"
        "invscaling" divides the step by the epoch to the power `power_t`. "adaptive" divides it by
        5 where training would stop. "success" multiplies it by 1.07 after an epoch that lowered
        the cost, and otherwise undoes the epoch and multiplies it by 0.7.
    learning_rate_init : float or "auto", default="auto"
        The first step. "auto" is 0.001, but 0.003 for "adamax", 0.03 for "adagrad" and 1 for
        "adadelta". For "sgd", "momentum" and "nesterov" it follows from the largest eigenvalues
        of the layers' inputs.
    power_t : float, default=0.5
        See `learning_rate`.
    max_iter : int, default=200
        The most epochs, iterations or generations. `predict_path` passes through its values.
    shuffle : bool, default=True
        Whether each epoch takes the rows in a new order.
    tol, n_iter_no_change : default=1e-4 and 10
        Stop after more than so many epochs in a row have gained less than `tol`.
    early_stopping, validation_fraction : default=False and 0.1
        Hold this share of the rows out, stop when neither their score nor their loss improves,
        and keep the weights that scored best.
    momentum, nesterovs_momentum : default=0.9 and True
        As in scikit-learn, "sgd" has Nesterov's momentum unless these say otherwise.
    beta_1, beta_2, epsilon : default=0.9, None and None
        The constants of Adam and its relatives. None is the rule's own: 0.999 and 1e-8 for Adam.
    init : str or float, default="xavier"
        The start: "xavier", "he", "uniform" (within 0.1), "orthogonal" or "nguyen_widrow".
        A number sets every weight to it.
    init_scale : float, default=1.0
        Multiplies the starting weights.
    n_init : int, default=1
        Starts, of which the one that ends at the lowest cost or best validation score is kept.
    dropout : float, default=0.0
        The share of hidden outputs that are silenced in each step.
    noise : float, default=0.0
        The deviation of fresh noise that each step adds to the standardised inputs.
    scale : bool or "auto", default="auto"
        Columns are always centred. True divides each by its deviation, and False all by one number.
        "auto" is True unless every deviation is from 0.5 to 8; then it leaves them as they are.
    whiten : bool, default=False
        Also remove the correlations between columns, which speeds up descent.
    warm_start : bool, default=False
        Make `fit` go on from the present weights.
    frozen_layers : sequence of int, default=()
        Indices into `coefs_` of layers that training leaves as they are.
    search_options : dict, optional
        Arguments of `genetic_search` or `random_search`, such as `islands`. `bounds` limits the
        differences from the starting weights, by default to (-2, 2).
    verbose : bool, default=False
        Print each epoch's cost.
    random_state : int, Generator or None
        Seeds the start, the order of rows, dropout and noise.
    n_jobs : int, optional
        Threads for starts, populations, large layers and prediction. None is all cores.

    Attributes
    ----------
    classes_ : ndarray
    coefs_, intercepts_ : list of ndarray
        Each layer's weights (inputs, neurons) and biases, for inputs in their own units.
    slopes_ : list of float
        Each hidden rectifier's slope below zero.
    out_activation_ : str
    loss_curve_, loss_, best_loss_ : list of float, float, float
        The cost in each epoch, in the last one, and the lowest.
    validation_scores_, best_validation_score_ : list of float and float, or None
    n_iter_ : int
    converged_ : bool
        Whether training stopped before `max_iter`.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "other", "other", "same"]
    >>> MLPClassifier(8, "tanh", solver="lbfgs", random_state=0).fit(X, y).predict(X).tolist()
    ['same', 'other', 'other', 'same']
    """

    target_scaling_ = None

    def __init__(
        self,
        hidden_layer_sizes: Any = (100,),
        activation: Any = "relu",
        *,
        solver: str = "adam",
        loss: str = "log_loss",
        targets: tuple[float, float] = (0.0, 1.0),
        alpha: float = 0.0001,
        batch_size: int | str | None = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float | str = "auto",
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        tol: float = 1e-4,
        n_iter_no_change: float = 10,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        beta_1: float = 0.9,
        beta_2: float | None = None,
        epsilon: float | None = None,
        init: str | float = "xavier",
        init_scale: float = 1.0,
        n_init: int = 1,
        dropout: float = 0.0,
        noise: float = 0.0,
        scale: bool | str = "auto",
        whiten: bool = False,
        warm_start: bool = False,
        frozen_layers: Sequence[int] = (),
        search_options: Mapping[str, Any] | None = None,
        verbose: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.solver = solver
        self.loss = loss
        self.targets = targets
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.power_t = power_t
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.momentum = momentum
        self.nesterovs_momentum = nesterovs_momentum
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon
        self.init = init
        self.init_scale = init_scale
        self.n_init = n_init
        self.dropout = dropout
        self.noise = noise
        self.scale = scale
        self.whiten = whiten
        self.warm_start = warm_start
        self.frozen_layers = frozen_layers
        self.search_options = search_options
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    @available_if(has_update_rule)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Train for one epoch on a chunk of rows. The first call must name all `classes`."""
        if not hasattr(self, "coefs_"):
            if classes is None:
                raise InputError("classes must be passed on the first call to partial_fit")
            self._adopt_classes(np.unique(classes), is_multilabel(y))
        elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError(f"classes={classes!r} is not the same as on the first call")
        self._train_on_chunk(X, y, sample_weight)
        return self

    def predict(self, X: Any) -> Array:
        """The most probable class, or a row of 0 and 1 for several labels."""
        sums = self._sums(self._new_rows(X))
        if self.multilabel_:
            return (sums > 0).astype(np.int64)
        return self.classes_.take(winners(sums, len(self.classes_)))

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, or of each label."""
        return self._scores(self._new_rows(X))

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        return np.log(np.maximum(self.predict_proba(X), np.finfo(np.float64).tiny))

    def check_state(self) -> None:
        super().check_state()
        shared = len(self.classes_) == 2 and not self.multilabel_
        require(self.n_outputs_ == (1 if shared else len(self.classes_)), "classes_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _scores(self, X: Array) -> Array:
        if self.multilabel_:
            return sigmoid(self._sums(X))
        return probabilities(self._sums(X), len(self.classes_), self.out_activation_)

    def _path(self, X: Any, y: Any, X_test: Any, steps: Any) -> list[Array]:
        if _has_columns(y):
            raise InputError("predict_path takes one class a row, not several labels")
        return super()._path(X, y, X_test, steps)

    def _adopt_classes(self, classes: Array, multilabel: bool) -> None:
        self.classes_, self.multilabel_ = classes, multilabel
        self.out_activation_ = output_activation(len(classes), self.loss, multilabel)

    def _targets(self, X: Array, y: Any, sample: Sample) -> Targets:
        return self._coded(y, len(X), known=self._is_warm())

    def _chunk_targets(self, X: Array, y: Any, sample: Sample, follow: bool) -> Targets:
        return self._coded(y, len(X), known=True)

    def _coded(self, y: Any, n_rows: int, known: bool) -> Targets:
        if multilabel := _has_columns(y):
            codes: Array = np.asarray(y) > 0
            check_consistent_length(range(n_rows), codes)
            classes = np.arange(codes.shape[1])
        else:
            classes, codes = class_codes(y, n_rows)
        if not known:
            self._adopt_classes(classes, multilabel)
        elif multilabel != self.multilabel_ or not np.isin(classes, self.classes_).all():
            raise InputError(f"y has classes {classes}, but the network knows {self.classes_}")
        elif not multilabel:
            codes = np.searchsorted(self.classes_, classes)[codes]
        n_classes = len(self.classes_)
        return class_targets(codes, n_classes, self.out_activation_, self.loss, self.targets)


def _has_columns(y: Any) -> bool:
    return getattr(y, "ndim", 2) == 2 and is_multilabel(y)
