"""OpenCV's own NanoTrack and VitTrack, on tiny networks whose answers are fixed, since the real ones are not ours."""

import numpy as np
import pytest

from sketchtrack.eval import TrackerSpec, evaluate

onnx = pytest.importorskip("onnx")

pytestmark = pytest.mark.usefixtures("workers_in_this_process")


def write_network(file, inputs, outputs):
    """Each output is its given array, plus nothing times the inputs, which OpenCV needs to see used."""
    from onnx import helper, numpy_helper

    def described(shapes):
        return [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name, shape in shapes.items()]

    nodes = [helper.make_node("ReduceMean", [name], [f"{name} mean"], axes=[1, 2, 3]) for name in inputs]
    nodes.append(helper.make_node("Mul", [f"{name} mean" for name in [*inputs] * 2][:2], ["product"]))
    nodes.append(helper.make_node("Mul", ["product", "zero"], ["nothing"]))
    nodes += [helper.make_node("Add", ["nothing", f"{name} fixed"], [name], name=name) for name in outputs]
    fixed = {"zero": np.zeros((1, 1, 1, 1))} | {f"{name} fixed": array for name, array in outputs.items()}
    weights = [numpy_helper.from_array(array.astype(np.float32), name) for name, array in fixed.items()]
    shapes = {name: array.shape for name, array in outputs.items()}
    graph = helper.make_graph(nodes, "fixed", described(inputs), described(shapes), weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), file)
    return str(file)


def maps(*levels):
    return np.ones((1, 1, 16, 16)) * np.reshape(levels, (1, -1, 1, 1))


def vit(folder, score):
    inputs = {"template": (1, 3, 128, 128), "search": (1, 3, 256, 256)}
    outputs = {"output1": maps(score), "output2": maps(0.25, 0.25), "output3": maps(0.5, 0.5)}
    return TrackerSpec("vit", {"net": write_network(folder / "vit.onnx", inputs, outputs)}, "vit")


def nano(folder, score):
    features = (1, 4, 16, 16)
    backbone = write_network(folder / "body.onnx", {"input": (1, 3, "h", "w")}, {"output": np.zeros(features)})
    outputs = {"output1": np.log(maps(1 - score, score)), "output2": maps(32, 32, 32, 32)}
    head = write_network(folder / "head.onnx", {"input1": features, "input2": features}, outputs)
    return TrackerSpec("nano", {"backbone": backbone, "neckhead": head}, "nano")


# NanoTrack's score is 45.5% a window that is 1 at the last position.
@pytest.mark.parametrize(("peer", "window"), [(nano, 0.455), (vit, 0)])
def test_the_named_weights_give_the_confidence_and_new_ones_are_run_again(clips, tmp_path, peer, window):
    for score in (0.9, 0.6):
        results = evaluate(clips / "first", peer(tmp_path, score), runs=tmp_path / "runs", workers=1)
        assert (results.failures, results.reused_runs) == ([], 0)
        assert results.scores[0].first_run.confidences[1:] == pytest.approx(window + (1 - window) * score, abs=0.03)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("nano", {"backbone": "text.onnx"}, r"nano\(backbone=FILE.onnx,neckhead=FILE.onnx\)"),
        ("vit", {"net": "gone.onnx"}, "gone.onnx does not exist"),
        ("vit", {"net": "text.onnx"}, "cannot make vit with .*text.onnx"),
    ],
)
def test_missing_or_damaged_weights_are_named(tmp_path, monkeypatch, name, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.onnx").write_text("version https://git-lfs")
    with pytest.raises(ValueError, match=cause):
        TrackerSpec(name, options).check(0)
