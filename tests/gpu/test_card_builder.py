"""The graphs for cards compute their convolutions without cuDNN."""

import numpy as np
import onnx
import pytest

from stenopool.settings import Settings
from stenopool_worker.engines.conformer.card_builder import without_convolutions
from stenopool_worker.engines.conformer.engine import ConformerEngine
from stenopool_worker.engines.onnx_graph import GraphBuilder
from stenopool_worker.engines.onnx_session import open_session
from stenopool_worker.engines.registry import load_engine

IMAGES = np.float32, [None] * 4


@pytest.mark.parametrize("width", [12, 13])
@pytest.mark.parametrize(
    ("channels", "kernel", "how"),
    [
        (1, (4, 1, 3, 3), {"pads": [1] * 4, "strides": [2, 2]}),
        (3, (4, 3, 3, 3), {"pads": [1] * 4}),
        (3, (4, 3, 1, 1), {}),
        (4, (4, 1, 3, 3), {"pads": [1] * 4, "strides": [2, 2], "group": 4}),
        (4, (4, 1, 1, 9), {"pads": [0, 4] * 2, "group": 4}),
        (4, (4, 1, 1, 7), {"pads": [0, 3] * 2, "strides": [1, 2], "group": 4}),
    ],
)
def test_an_unrolled_convolution_gives_the_same_numbers(tmp_path, channels, kernel, how, width):
    normal, graph = np.random.default_rng(0).standard_normal, GraphBuilder(path := tmp_path / "graph.onnx")
    graph.save({"x": IMAGES}, {graph.add("Conv", "x", normal(kernel, "f"), normal(4, "f"), **how): IMAGES})
    given = {"x": normal((2, channels, width - 5, width), "f")}
    (expected,), (found,) = (open_session(g).run(None, given) for g in (path, without_convolutions(path)))
    np.testing.assert_allclose(found, expected, atol=1e-5, strict=True)


@pytest.mark.parametrize("family", ["parakeet", "granite"])
def test_no_convolution_reaches_a_card(family, card, monkeypatch, request):
    def watched(graph, device="cpu", **how):
        if device == "cuda":
            operators.update(node.op_type for node in onnx.load_from_string(graph).graph.node)
        return open_session(graph, device, **how)

    operators = set()
    request.getfixturevalue(family)
    monkeypatch.setattr(ConformerEngine, "_claim_memory", lambda engine: None)
    monkeypatch.setattr("stenopool_worker.engines.registry.warm_up", lambda engine: None)
    monkeypatch.setattr(f"stenopool_worker.engines.{family}.network.open_session", watched)
    load_engine(Settings(device="cuda"), family)
    assert "MatMul" in operators and "Conv" not in operators
