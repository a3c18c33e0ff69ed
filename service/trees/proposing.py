"""The part of a build that publishes nothing: from an outset to a version and the gate's word."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from routing.errors import InvalidInput
from routing.executor import Executor
from routing.progress import Progress
from routing.retraining.gate import gate
from routing.retraining.lineage import Revision
from routing.retraining.rebuilding import first_build, rebuild
from service.store.documents import to_arrival
from service.trees.choices import choose_encoding, gives_count, merge_options
from service.trees.embedding import Gathered, gather
from service.trees.outset import Outset
from service.trees.pruning import Inputs
from service.trees.publishing import Kind, NewVersion
from service.trees.records import documents_count

_SUMMARIES = {"build": "First build", "fresh": "Fresh build", "rebuild": "Rebuild"}


@dataclass(frozen=True)
class Proposal:
    """`version` is None if nothing changed. `objections` are the gate's reasons to hold it."""

    version: NewVersion | None = None
    objections: tuple[str, ...] = ()
    embedded: int = 0
    inputs: Inputs | None = None
    notices: tuple[str, ...] = ()


def propose(
    outset: Outset, given: Mapping[str, Any], fresh: bool, progress: Progress, executor: Executor
) -> Proposal:
    base, selection = outset.base, outset.selection
    stored = base.taxonomy.options if base else None
    options = merge_options(stored, given)
    # A plain rebuild may add and retire topics. Counts bind only when they are asked for.
    plain = not fresh and options == stored and not gives_count(given)
    if plain and "model" not in given and outset.already_built:
        return Proposal()
    if not plain and (options.leaf_count or 0) > len(selection) and gives_count(given):
        raise InvalidInput(
            f"{options.leaf_count:,} topics cannot be made from {documents_count(len(selection))}."
        )

    encoding = choose_encoding(
        selection,
        base.encoding if base else None,
        options,
        model_given="model" in given,
        fresh=fresh,
        stored_width=outset.supplied_width,
        now=to_arrival(outset.now),
        progress=progress,
    )
    gathered = gather(selection, encoding, progress, executor)
    corpus, reading = gathered.corpus, encoding.reading
    objections: tuple[str, ...] = ()
    revision: Revision | None
    if base is None:
        revision = first_build(corpus, options, reading, progress=progress, executor=executor)
    else:
        re_encoded = encoding.vectors_since != base.heading.vectors_since
        earlier = base.filing_of(gathered.members, whatever_vector=fresh or re_encoded)
        revision = rebuild(
            corpus,
            base.taxonomy,
            earlier.leaves,
            None if plain else options,
            reading,
            fresh=fresh,
            earlier=None if re_encoded else earlier,
            taken=base.taken,
            progress=progress,
            executor=executor,
        )
        if revision is not None and not revision.explicit:
            progress("checking the change")
            verdict = gate(
                base.taxonomy, revision, corpus, earlier.leaves, budget=outset.policy.gate_budget
            )
            objections = verdict.reasons if verdict.held else ()
    if revision is None:
        return Proposal(embedded=gathered.embedded)

    kind: Kind = "build" if base is None else "fresh" if fresh else "rebuild"
    version = NewVersion(
        revision,
        gathered.members,
        base.heading if base else None,
        kind,
        _SUMMARIES[kind] + (" with new options" if base and options != stored else ""),
        selection.digest,
        encoding.vectors_since,
    )
    inputs = (
        Inputs(reading.model.key, gathered.members.keys, gathered.inputs) if reading.model else None
    )
    planned = base is None or reading is not base.taxonomy.reading
    notices = _notices(gathered, revision, reading.remark if planned else None)
    return Proposal(version, objections, gathered.embedded, inputs, notices)


def _notices(gathered: Gathered, revision: Revision, remark: str | None) -> tuple[str, ...]:
    notices = [remark] if remark else []
    if gathered.empty:
        notices.append(
            f"No topic holds the {documents_count(gathered.empty)} that had only markup or blanks."
        )
    if revision.build.taxonomy.summarised:
        notices.append(
            "The corpus was summarised into micro-clusters before linking. "
            "--exact insists on the full dendrogram."
        )
    return tuple(notices)
