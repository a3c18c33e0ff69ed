"""A plain rebuild: start from the active tree, and change it only where the data demand."""

from routing.retraining.anchors import renew_crept_groups, renew_crept_leaves
from routing.retraining.counts import bind_counts
from routing.retraining.discovery import discover
from routing.retraining.placement import home_for, relieve_crowding
from routing.retraining.sketch import Sketch
from routing.retraining.survey import Survey
from routing.retraining.upkeep import follow_documents, merge_converged, retire_faded
from routing.retraining.yardstick import Yardstick
from routing.topics.options import BuildOptions

# One search reads a bounded number of documents, so one that finds several subjects is repeated.
SEARCHES = 4


def evolve(sketch: Sketch, survey: Survey, options: BuildOptions, *, binding: bool) -> None:
    before, levels = sketch.outline, len(options.levels) if options.levels else None
    sketch.measure(survey.only(survey.known >= 0))
    yardstick = Yardstick.of(sketch)
    for _ in range(SEARCHES):
        subjects = discover(sketch, survey, yardstick)
        for centroid in subjects:
            sketch.add_leaf(centroid, home_for(sketch, centroid, levels=levels))
        sketch.measure(survey)
        if len(subjects) < 2:
            break
    retire_faded(sketch, survey, yardstick)
    follow_documents(sketch, survey, yardstick)
    renew_crept_leaves(sketch, yardstick)
    merge_converged(sketch, survey, yardstick)
    renew_crept_groups(sketch)
    if binding:
        bind_counts(sketch, survey, options)
    if levels is None:
        relieve_crowding(sketch, before)
    sketch.measure(survey)
