"""Cluster a corpus into a balanced topic tree, and route new documents through it."""

from topictree.routing.errors import InvalidInput, TopicTreeError, Unavailable
from topictree.routing.hierarchy.adaptive import adaptive_cut
from topictree.routing.hierarchy.balance import (
    balance_curve,
    balancedness,
    tree_balance,
    tree_height,
)
from topictree.routing.hierarchy.cuts import cut
from topictree.routing.hierarchy.linkage import linkage
from topictree.routing.hierarchy.merges import inversions
from topictree.routing.hierarchy.quality import (
    adjusted_rand,
    best_cut_rand,
    dendrogram_purity,
    mutual_information,
    silhouette,
)
from topictree.routing.library.topic_tree import TopicTree
from topictree.routing.router.evaluation import Evaluation, evaluate
from topictree.routing.router.results import Choice, RouteResult, Step
from topictree.routing.tree.outline import Topic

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
