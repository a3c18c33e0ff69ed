"""Cluster a corpus into a balanced topic tree, and route new documents through it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from topictree.routing.errors import (
        Conflict,
        InvalidInput,
        NotFound,
        TopicTreeError,
        Unavailable,
    )
    from topictree.routing.evaluation import Evaluation, evaluate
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
    from topictree.routing.library.classifier import TopicClassifier
    from topictree.routing.library.client import Client
    from topictree.routing.library.frames import to_frame
    from topictree.routing.library.topic_tree import Held, TopicTree
    from topictree.routing.namer import Namer, TopicBrief
    from topictree.routing.router.results import Choice, Part, RouteResult, Step
    from topictree.routing.tree.outline import Topic

__all__ = [
    "Choice",
    "Client",
    "Conflict",
    "Evaluation",
    "Held",
    "InvalidInput",
    "Namer",
    "NotFound",
    "Part",
    "RouteResult",
    "Step",
    "Topic",
    "TopicBrief",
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


# The module of each name, under `topictree.routing`.
_NAMES = {
    "errors": ("Conflict", "InvalidInput", "NotFound", "TopicTreeError", "Unavailable"),
    "evaluation": ("Evaluation", "evaluate"),
    "hierarchy.adaptive": ("adaptive_cut",),
    "hierarchy.balance": ("balance_curve", "balancedness", "tree_balance", "tree_height"),
    "hierarchy.cuts": ("cut",),
    "hierarchy.linkage": ("linkage",),
    "hierarchy.merges": ("inversions",),
    "hierarchy.quality": (
        "adjusted_rand",
        "best_cut_rand",
        "dendrogram_purity",
        "mutual_information",
        "silhouette",
    ),
    "library.classifier": ("TopicClassifier",),
    "library.client": ("Client",),
    "library.frames": ("to_frame",),
    "library.topic_tree": ("Held", "TopicTree"),
    "namer": ("Namer", "TopicBrief"),
    "router.results": ("Choice", "Part", "RouteResult", "Step"),
    "tree.outline": ("Topic",),
}


def __getattr__(name: str) -> Any:
    """Each name is imported on first use, so that the command line does not wait for NumPy, nor
    `TopicTree` for scikit-learn.
    """
    for module, names in _NAMES.items():
        if name in names:
            return getattr(import_module(f"topictree.routing.{module}"), name)
    raise AttributeError(f"module 'topictree' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
