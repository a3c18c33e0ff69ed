"""What a guided version's own cross-validation showed, as users are told it."""

from dataclasses import dataclass

from topictree.routing.tree.calibration import labels_needed
from topictree.routing.tree.tree import Tree


@dataclass(frozen=True)
class LabelSummary:
    """`accuracy` is on the `held_out` labels, and None if there were none. `precision` is the
    target, which takes `labels_needed` held-out labels to show. `warning` says why it is not met.
    """

    accuracy: float | None
    held_out: int
    precision: float | None
    labels_needed: int | None
    warning: str | None

    @classmethod
    def of(cls, tree: Tree) -> "LabelSummary | None":
        if not tree.outline.guided:
            return None
        check, target = tree.calibration.labels, tree.options.precision
        needed, warning = labels_needed(target) if target else None, None
        if needed and check.held_out < needed:
            warning = (
                f"Too few labels support a precision of {target:g}: {needed:,} are needed, and"
                f" {check.held_out:,} could be checked. Until then, a label is routed where its"
                f" confidence is {target:g} or more."
            )
        elif target and max(check.bars, default=0) >= 1:
            warning = (
                f"Even the surest answers miss a precision of {target:g} on held-out labels, so"
                " they are ambiguous. Review the labels, or lower the target."
            )
        return cls(check.accuracy, check.held_out, target, needed, warning)
