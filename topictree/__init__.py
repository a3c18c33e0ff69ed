"""Cluster a corpus into a balanced topic tree, and route new documents through it."""

from routing.errors import InvalidInput, TopicTreeError, Unavailable
from routing.hierarchy.adaptive import adaptive_cut
from routing.hierarchy.balance import balance_curve, balancedness, tree_balance, tree_height
from routing.hierarchy.cuts import cut
from routing.hierarchy.linkage import linkage
from routing.hierarchy.merges import inversions
from routing.hierarchy.quality import (
    adjusted_rand,
    best_cut_rand,
    dendrogram_purity,
    mutual_information,
    silhouette,
)
from routing.topics.evaluation import Evaluation, evaluate
from routing.topics.outline import Topic
from routing.topics.results import Choice, RouteResult, Step
from routing.tree import TopicTree

__all__ = [
    "Choice",
    "Evaluation",
    "InvalidInput",
    "RouteResult",
    "Step",
    "Topic",
    "TopicTree",
    "TopicTreeError",
    "Unavailable",
    "adaptive_cut",
    "adjusted_rand",
    "balance_curve",
    "balancedness",
    "best_cut_rand",
    "cut",
    "dendrogram_purity",
    "evaluate",
    "inversions",
    "linkage",
    "mutual_information",
    "silhouette",
    "tree_balance",
    "tree_height",
]
