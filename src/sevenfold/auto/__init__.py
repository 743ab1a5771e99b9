"""The main job: from a table to a fused model and an honest estimate of its loss."""

from sevenfold.auto.bands import Band
from sevenfold.auto.checks.forecasting import History
from sevenfold.auto.checks.screening import ColumnUse
from sevenfold.auto.ensemble import Ensemble, LastValue
from sevenfold.auto.estimators import AutoClassifier, AutoRegressor
from sevenfold.auto.findings import Standing, Summary
from sevenfold.auto.goal import Answers, ClassGoal, NumberGoal
from sevenfold.auto.images import AutoImageClassifier
from sevenfold.auto.levels import LevelEffects
from sevenfold.auto.members import Member
from sevenfold.auto.recipe import ClassRecipe, NumberRecipe
from sevenfold.auto.selection.model import SelectedModel
from sevenfold.auto.structure.clusterer import TableClusterer
from sevenfold.auto.structure.detector import Rarity, TableDetector
from sevenfold.auto.structure.projecting import TableProjection
from sevenfold.auto.structure.tails import Tails
from sevenfold.auto.structure.unlabelled import TableFeatures
from sevenfold.auto.views import InputView, TargetView

RECORDS = (
    Rarity,
    TableClusterer,
    TableDetector,
    TableFeatures,
    Tails,
    Answers,
    AutoImageClassifier,
    Band,
    ClassGoal,
    ClassRecipe,
    ColumnUse,
    Ensemble,
    History,
    InputView,
    LastValue,
    LevelEffects,
    Member,
    NumberGoal,
    NumberRecipe,
    SelectedModel,
    Standing,
    TableProjection,
    Summary,
    TargetView,
)

__all__ = ["AutoClassifier", "AutoRegressor"]
