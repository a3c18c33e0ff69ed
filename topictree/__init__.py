"""Cluster a corpus into a balanced topic tree, and route new documents through it."""

from typing import TYPE_CHECKING, Any

from topictree.routing.errors import Conflict, InvalidInput, NotFound, TopicTreeError, Unavailable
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
from topictree.routing.library.client import Client
from topictree.routing.library.frames import to_frame
from topictree.routing.library.topic_tree import Held, TopicTree
from topictree.routing.router.evaluation import Evaluation, evaluate
from topictree.routing.router.results import Choice, RouteResult, Step
from topictree.routing.tree.outline import Topic

if TYPE_CHECKING:
    from topictree.routing.library.classifier import TopicClassifier

__all__ = [
    "Choice",
    "Client",
    "Conflict",
    "Evaluation",
    "Held",
    "InvalidInput",
    "NotFound",
    "RouteResult",
    "Step",
    "Topic",
    "TopicClassifier",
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
    "to_frame",
    "tree_balance",
    "tree_height",
]


def __getattr__(name: str) -> Any:
    """`TopicClassifier` brings scikit-learn, which takes a second to import."""
    if name != "TopicClassifier":
        raise AttributeError(f"module 'topictree' has no attribute {name!r}")
    from topictree.routing.library.classifier import TopicClassifier

    return TopicClassifier
