"""Rewriting a traced graph so that it does less work for the same answer.

Dense layers are most of a model's work, and treat each token alone. So they can take a batch's real
tokens as one long text. Only what looks across tokens, such as attention, needs the padding.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from topictree.routing.embedding.runtime import import_openvino

ops = import_openvino().opset13

# These keep a text's length from layer to layer. Others pad or pool within, and a rewritten graph
# of theirs would read out of bounds, which ends the process.
REWRITABLE = ("bert", "distilbert", "modernbert", "mpnet", "roberta", "xlm-roberta")
_ELEMENTWISE = ("Add", "Subtract", "Multiply", "Divide", "Gelu", "Relu", "Swish", "Tanh", "Sigmoid")


def rewritten(traced: Any) -> Any:
    """A faster copy of a graph whose inputs are the tokens and the mask."""
    graph = traced.clone()
    _join_projections(graph)
    _skip_padding(graph)
    graph.validate_nodes_and_infer_types()
    return graph


def _join_projections(graph: Any) -> None:
    """Make one product of those that share an input, as queries, keys and values do."""
    sharing = defaultdict(list)
    for node in graph.get_ordered_ops():
        if node.get_type_name() == "Add" and _is_constant(node.input_value(1)):
            product = node.input_value(0).get_node()
            if _is_dense(product) and product.get_transpose_b():
                sharing[product.input_value(0)].append((product, node))
    for layers in (layers for layers in sharing.values() if len(layers) > 1):
        products, sums = zip(*layers, strict=True)
        weights, biases = (
            [node.input_value(1).get_node().data for node in nodes] for nodes in (products, sums)
        )
        joined = ops.matmul(products[0].input_value(0), np.concatenate(weights), False, True)
        joined = ops.add(joined, np.concatenate(biases, axis=-1))
        parts = ops.variadic_split(joined, 2, [len(each) for each in weights])
        for node, part in zip(sums, parts.outputs(), strict=True):
            node.output(0).replace(part)


def _skip_padding(graph: Any) -> None:
    nodes = graph.get_ordered_ops()
    mask = ops.convert(graph.get_parameters()[1], np.int32)
    flat = ops.reshape(mask, [-1], False)
    real = ops.reshape(ops.non_zero(flat, "i32"), [-1], False)
    # A pad gets the values of the real token before it, which attention and pooling then ignore.
    counts = ops.reshape(ops.cum_sum(flat, 0), ops.shape_of(mask), False)
    places = ops.subtract(counts, np.int32(1))

    unpadded: set[Any] = set()
    converted: dict[Any, Any] = {}
    for node in nodes:
        skips = _is_dense(node) or _may_follow(node, unpadded)
        for port in node.inputs():
            value = port.get_source_output()
            if _is_constant(value) or skips == (value in unpadded):
                continue
            if value not in converted:
                width = value.get_partial_shape()[2].get_length()
                rows = ops.reshape(value, [1, -1, width] if skips else [-1, width], False)
                converted[value] = ops.gather(rows, *((real, 1) if skips else (places, 0)))
            port.replace_source_output(converted[value].output(0))
        if skips:
            unpadded.add(node.output(0))


def _is_dense(node: Any) -> bool:
    return (
        node.get_type_name() == "MatMul"
        and _is_tokens(node.input_value(0))
        and _is_constant(node.input_value(1))
    )


def _may_follow(node: Any, unpadded: set[Any]) -> bool:
    """Whether a node is given tokens without padding, and treats each alone."""
    kind, values = node.get_type_name(), node.input_values()
    if unpadded.isdisjoint(values):
        return False
    others = [value for value in values if value not in unpadded and not _is_constant(value)]
    if kind == "MVN":
        return not others and values[1].get_node().data.tolist() in ([-1], [2])
    # A sum may take in a residual. A product may be with the mask, and has to see the pads.
    return kind in _ELEMENTWISE and (not others or (kind == "Add" and _is_tokens(others[0])))


def _is_tokens(value: Any) -> bool:
    """Whether it is shaped as (texts, tokens, features)."""
    shape = value.get_partial_shape()
    return shape.rank.is_static and [each.is_static for each in shape] == [False, False, True]


def _is_constant(value: Any) -> bool:
    return value.get_node().get_type_name() == "Constant"
