"""Which linkages there are, and the metrics that each can use."""

from topictree.routing.errors import InvalidInput

METRICS = ("euclidean", "cosine", "manhattan")

# A linkage that takes means of points is only defined in Euclidean space.
METHODS: dict[str, tuple[str, ...]] = {
    "ward": ("euclidean",),
    "chamfer": METRICS,
    "chamfer-normalised": METRICS,
    "chamfer-symmetric": METRICS,
    "single": METRICS,
    "complete": METRICS,
    "average": METRICS,
    "centroid": ("euclidean",),
    "divisive": ("euclidean",),
}


def check_metric(metric: str) -> None:
    if metric not in METRICS:
        raise InvalidInput(f"There is no metric {metric!r}. Choose from {', '.join(METRICS)}.")


def check_method(method: str, metric: str = "euclidean") -> None:
    if method not in METHODS:
        raise InvalidInput(f"There is no linkage {method!r}. Choose from {', '.join(METHODS)}.")
    check_metric(metric)
    if metric not in METHODS[method]:
        able = ", ".join(name for name, metrics in METHODS.items() if metric in metrics)
        raise InvalidInput(
            f"The {method} linkage takes means of points, so it needs the euclidean metric, which "
            f"ranks unit vectors as cosine does. The {metric} metric works with {able}."
        )
