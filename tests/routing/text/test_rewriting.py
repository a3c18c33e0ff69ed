import numpy as np
import pytest

from routing.text import export
from routing.text.reference import ReferenceModel
from routing.text.rewriting import rewritten
from routing.text.runtime import FastModel, compile_options, openvino_core
from routing.text.sources import locate
from tests.routing.text.tiny_models import WINDOW, save_tiny_model

pytestmark = pytest.mark.usefixtures("export_cache")


def run(graph, lengths):
    mask = (np.arange(WINDOW) < np.array(lengths)[:, None]).astype(np.int64)
    tokens = np.random.default_rng(0).integers(5, 60, mask.shape) * mask
    options = compile_options("f32", streams=1, threads=1)
    return openvino_core().compile_model(graph, "CPU", options)([tokens, mask])[0]


def token_products(graph):
    """How many texts each product of tokens and weights takes at once."""
    products = [node for node in graph.get_ops() if node.get_type_name() == "MatMul"]
    shapes = [node.get_output_partial_shape(0) for node in products]
    return [str(shape[0]) for shape in shapes if len(shape) == 3 and shape[2].is_static]


@pytest.mark.parametrize(
    ("kind", "pooling"),
    [
        ("bert", "mean"),
        ("bert", "max"),
        ("xlm-roberta", "cls"),
        ("mpnet", "mean"),
        ("distilbert", "weightedmean"),
        ("modernbert", "lasttoken"),
    ],
)
def test_dense_layers_skip_the_padding_and_the_vectors_stay(tmp_path, kind, pooling):
    folder = save_tiny_model(tmp_path / "model", kind=kind, layers=2, pooling=pooling)
    traced = export._trace(ReferenceModel(locate(str(folder))))
    faster = rewritten(traced)
    assert token_products(faster) == ["1"] * 8
    for lengths in ([3], [WINDOW, 2, 17, 9], [2, WINDOW]):
        assert np.allclose(run(faster, lengths), run(traced, lengths), atol=1e-6)


@pytest.mark.parametrize("fault", ["raises", "changes the vectors"])
def test_a_graph_that_rewriting_breaks_is_exported_as_traced(tmp_path, monkeypatch, fault):
    reference, other = (
        ReferenceModel(locate(str(save_tiny_model(tmp_path / str(seed), seed=seed))))
        for seed in (0, 1)
    )
    monkeypatch.setattr(
        export, "rewritten", lambda _: 1 / 0 if fault == "raises" else export._trace(other)
    )
    vectors = FastModel(export.export_model(reference)).embed(["lost card"])
    assert (vectors * reference.embed(["lost card"])).sum() > 0.9999
