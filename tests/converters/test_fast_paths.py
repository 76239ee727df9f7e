"""The exported graphs have the shape that each runtime runs fast."""

from collections import Counter

import onnx
import onnxruntime
from ai_edge_litert.interpreter import Interpreter


def test_xnnpack_takes_the_whole_backbone_in_one_partition(plain_export):
    interpreter = Interpreter(str(plain_export.folder / "pose-int8.tflite"))
    interpreter.allocate_tensors()
    ops = interpreter._get_ops_details()
    first = next(each for each in ops if each["op_name"] == "DELEGATE")
    # The first op that XNNPACK lacks is in the squash of the primary capsules.
    squash = next(each for each in ops if each["op_name"] == "RSQRT")
    assert interpreter.get_input_details()[0]["index"] in first["inputs"]
    assert squash["inputs"][0] in first["outputs"]


def test_onnx_runtime_fuses_every_convolution(plain_export, tmp_path):
    file, options = plain_export.folder / "pose-int8.onnx", onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    onnxruntime.InferenceSession(file, options)
    before, after = (
        Counter(node.op_type for node in onnx.load(each).graph.node)
        for each in (file, options.optimized_model_filepath)
    )
    assert after["QLinearConv"] == before["Conv"] > 30
