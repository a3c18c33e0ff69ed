import asyncio
import threading

import pytest
from starlette.exceptions import HTTPException

from tests.routing.table.subjects import WordModel, make_texts
from tests.service.samples import plant_tree, subject_vector
from topictree import TopicTree
from topictree.routing.errors import Unavailable
from topictree.routing.router.router import Router
from topictree.service.api.batching import Batcher
from topictree.service.store.database import Database
from topictree.service.versions.loading import load_version

VECTORS = [subject_vector(subject) for subject in range(4)]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    with Database(f"sqlite:///{tmp_path_factory.mktemp('batching')}/trees.db") as database:
        plant_tree(database)
        return load_version(database, "default").fitted


class WatchedRouter(Router):
    """A real router that notes its turns, waits at a gate, and breaks on one text."""

    def __init__(self, fitted, version=1, breakage=RuntimeError):
        super().__init__(fitted, "default", version)
        self.turns, self.breakage = [], breakage
        self.entered, self.gate = threading.Event(), threading.Event()

    def route(self, documents, **options):
        self.turns.append(len(documents))
        self.entered.set()
        self.gate.wait(60)
        if any(isinstance(document, str) for document in documents):
            raise self.breakage("broken")
        return super().route(documents, **options)


def behind_a_busy_model(router, queue_up):
    """Call `queue_up(submit)` while the model is busy, and give the outcomes of its futures."""

    async def run():
        batcher = Batcher(max_requests=8, max_batches=2)
        running = asyncio.create_task(batcher.run())

        def submit(*documents, router=router, explain=False):
            return batcher.submit(router, documents, True, explain)

        submit(VECTORS[0])
        await asyncio.to_thread(router.entered.wait, 60)
        try:
            futures = queue_up(submit)
        finally:
            router.gate.set()
        outcomes = await asyncio.gather(*futures, return_exceptions=True)
        running.cancel()
        return outcomes

    return asyncio.run(run())


def test_requests_that_waited_share_one_turn_and_keep_their_own_options(fitted):
    router = WatchedRouter(fitted)
    outcomes = behind_a_busy_model(
        router, lambda submit: [submit(VECTORS[n], explain=n == 2) for n in range(4)]
    )
    expected = Router(fitted).route(VECTORS, force=True)
    assert router.turns == [1, 4]
    assert [result.path[-1].id for [result] in outcomes] == [r.path[-1].id for r in expected]
    assert [result.explanation is not None for [result] in outcomes] == [False, False, True, False]


def test_a_batch_does_not_wait_for_the_whole_of_a_larger_one(fitted):
    router, finished = WatchedRouter(fitted), []

    def queue_up(submit):
        futures = [submit(*VECTORS * 1000), submit(*VECTORS * 50)]
        for future in futures:
            future.add_done_callback(lambda done: finished.append(len(done.result())))
        return futures

    large, small = behind_a_busy_model(router, queue_up)
    assert finished == [200, 4000]
    assert [r.path[-1].id for r in large] == [r.path[-1].id for r in small] * 20


def test_each_request_is_answered_by_the_version_that_it_was_given(fitted):
    old, new = WatchedRouter(fitted, 1), Router(fitted, version=2)
    outcomes = behind_a_busy_model(
        old, lambda submit: [submit(*VECTORS, router=router) for router in (new, old)]
    )
    assert [{result.version for result in results} for results in outcomes] == [{2}, {1}]


def test_single_requests_and_batches_have_limits_of_their_own(fitted):
    def queue_up(submit):
        futures = [submit(*VECTORS), submit(*VECTORS)]
        with pytest.raises(HTTPException, match="429"):
            submit(*VECTORS)
        futures += [submit(VECTORS[0]) for _ in range(7)]
        with pytest.raises(HTTPException, match="429"):
            submit(VECTORS[0])
        return futures

    outcomes = behind_a_busy_model(WatchedRouter(fitted), queue_up)
    assert list(map(len, outcomes)) == [4, 4] + [1] * 7


def test_abandoned_work_never_reaches_the_model(fitted):
    def queue_up(submit):
        submit(*VECTORS).cancel()
        submit(VECTORS[0]).cancel()
        return [submit(VECTORS[1])]

    router = WatchedRouter(fitted)
    behind_a_busy_model(router, queue_up)
    assert router.turns == [1, 1]


def test_a_document_that_breaks_the_router_fails_alone(fitted):
    good, broken, batch = behind_a_busy_model(
        WatchedRouter(fitted),
        lambda submit: [submit(VECTORS[0]), submit("poison"), submit(VECTORS[0], "poison")],
    )
    assert good[0].path and isinstance(broken, RuntimeError)
    assert [result.status for result in batch] == [good[0].status, "error"]


def test_a_model_out_of_reach_fails_the_request_and_not_its_items(fitted):
    router = WatchedRouter(fitted, breakage=Unavailable)
    failed, good = behind_a_busy_model(router, lambda submit: [submit("a", "b"), submit(*VECTORS)])
    assert isinstance(failed, Unavailable) and len(good) == 4


@pytest.mark.parametrize("texts_each", [1, 3])
def test_a_short_request_is_answered_while_the_first_of_eight_long_ones_is_at_work(
    fitted, texts_each
):
    async def run():
        batcher, slow = Batcher(max_requests=16, max_batches=16), WatchedRouter(fitted)
        running = asyncio.create_task(batcher.run())
        longest = ["word " * 40_000] * texts_each
        futures = [batcher.submit(slow, longest, False, False) for _ in range(8)]
        await asyncio.to_thread(slow.entered.wait, 60)
        try:
            for short in (VECTORS[:1], VECTORS):
                results = await batcher.submit(Router(fitted), short, True, False)
                assert len(results) == len(short)
            assert slow.turns == [1] and not any(future.done() for future in futures)
        finally:
            slow.gate.set()
            await asyncio.gather(*futures, return_exceptions=True)
            running.cancel()

    asyncio.run(run())


def test_what_the_table_answers_does_not_wait_for_the_model():
    texts = make_texts(800, seed=0)[0]
    plain = Router(TopicTree.from_texts(texts, model=WordModel(), topics=6)._snapshot.tree)
    expected = plain.route(texts, force=True)
    by = {
        reader: next(row for row, result in enumerate(expected) if result.read_by == reader)
        for reader in ("table", "model")
    }
    entered, gate = threading.Event(), threading.Event()

    class SlowModel(Router):
        def route(self, documents, **options):
            entered.set()
            gate.wait(60)
            return super().route(documents, **options)

    async def run():
        batcher, router = Batcher(max_requests=8, max_batches=2), SlowModel(plain.fitted)
        running = asyncio.create_task(batcher.run())
        slow = batcher.submit(router, [texts[by["model"]]], True, False)
        mixed = batcher.submit(router, texts, True, False)
        await asyncio.to_thread(entered.wait, 60)
        try:
            assert await batcher.submit(router, [texts[by["table"]]], True, False) == [
                expected[by["table"]]
            ]
            assert not slow.done() and not mixed.done()
        finally:
            gate.set()
        assert await slow == [expected[by["model"]]]
        assert await mixed == expected
        running.cancel()

    asyncio.run(run())
