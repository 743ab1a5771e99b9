"""Learning from ratings: predicted ratings and top-N lists."""

from sevenfold.recommend.choices import ChoiceFactors
from sevenfold.recommend.collaborative import CollaborativeRecommender
from sevenfold.recommend.content import ContentRecommender
from sevenfold.recommend.factors import RatingFactors
from sevenfold.recommend.ids import Identifiers
from sevenfold.recommend.ratings import RatingMatrix
from sevenfold.recommend.scoring import held_out_scores, ndcg

RECORDS = (ChoiceFactors, Identifiers, RatingFactors, RatingMatrix)

__all__ = ["CollaborativeRecommender", "ContentRecommender", "held_out_scores", "ndcg"]
