"""Whatever happens to a tree, in any order, `Retrained.publish` and `check` must hold."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.routing.retraining.subjects import corpus_of, documents, without
from topictree.routing.edits.commands import Lock, Merge, Move, Pin, Rename, Split, Unpin
from topictree.routing.edits.replay import replay_edits
from topictree.routing.errors import TopicTreeError
from topictree.routing.tree.options import BuildOptions

OPTIONS = [None, None, None, *(BuildOptions(topics=n) for n in (1, 5, 14))]
OPTIONS += [BuildOptions(levels=levels) for levels in ((3, 12), (2, 4, 9))]


def edits(tree):
    topics = st.sampled_from(list(tree.outline.by_id))
    return st.one_of(
        st.builds(Rename, topics, st.just("Given")),
        st.builds(Lock, topics, st.booleans()),
        st.builds(Move, topics, st.none() | topics),
        st.builds(Merge, st.lists(topics, min_size=1, max_size=3), topics),
        st.builds(Split, topics, st.integers(2, 3), st.just(())),
        st.builds(Pin, st.sampled_from(list(tree.held)[::20]), topics),
        st.builds(Unpin, st.sampled_from([*tree.fitted.curation.corrections, "unpinned"])),
    )


def locked_shape(tree):
    paths = tree.outline.paths
    return {
        topic.id: (
            [above.id for above in paths[topic.id]],
            {child.id for child in tree.outline.children[topic.id]},
        )
        for topic in tree.outline.topics
        if any(above.locked for above in paths[topic.id])
    }


def edit_at_random(tree, data):
    logged = []
    for _ in range(data.draw(st.integers(0, 3))):
        try:
            logged.append(tree.edit(data.draw(edits(tree))))
        except TopicTreeError:
            continue
    return logged


@settings(max_examples=15)
@given(data=st.data())
def test_every_version_is_sound_after_any_run_of_edits_and_rebuilds(planted, data):
    tree, subjects = planted.copy(), st.lists(st.integers(0, 24), max_size=6, unique=True)
    for batch in range(1, 4):
        edit_at_random(tree, data)
        held = without(tree.held, *data.draw(subjects))
        held |= documents([batch, *data.draw(subjects)], each=20, batch=batch)
        options = data.draw(st.sampled_from(OPTIONS))
        try:
            revision = tree.revise(held, options, fresh=data.draw(st.booleans()))
        except TopicTreeError:
            assert locked_shape(tree)
            continue
        if options is not None:
            assert len(revision.tree.outline.leaves) == options.leaf_count
        if logged := edit_at_random(tree, data):
            leaves = tree.leaves_of(held)
            revision = replay_edits(
                revision, logged, corpus_of(held), tree.fitted, leaves, taken=tree.taken
            )[0]
        locked = locked_shape(tree)
        tree.publish(held, revision)
        assert locked_shape(tree) == locked
