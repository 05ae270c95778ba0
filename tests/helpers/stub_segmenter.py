"""A stub of the speaker segmentation model, so that quick tests need not download the real one."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from tightcut.models.registry import SEGMENTER_GRAPH_FILE_NAME, SEGMENTER_SPEC

HOP_COUNT = 600  # A little more than the model's window of ten seconds.
CLASS_COUNT = 7
FIRST_SPEAKER_CLASS = 1


def install_stub_segmenter(models_directory, hop_classes=(FIRST_SPEAKER_CLASS,) * HOP_COUNT):
    """Write a segmenter to `models_directory` that predicts `hop_classes` for any audio.

    Class 0 is silence, and classes 1 to 3 are single speakers. By default, one speaker is active
    throughout.
    """
    is_predicted = np.eye(CLASS_COUNT, dtype=bool)[list(hop_classes)]
    log_probabilities = np.where(is_predicted, 0, -100).astype(np.float32)[None]
    constant = numpy_helper.from_array(log_probabilities)
    graph = helper.make_graph(
        nodes=[helper.make_node("Constant", [], ["logits"], value=constant)],
        name="stub",
        inputs=[helper.make_tensor_value_info("input_values", TensorProto.FLOAT, [1, 1, "T"])],
        outputs=[helper.make_empty_tensor_value_info("logits")],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 14)])
    directory = models_directory / SEGMENTER_SPEC.name
    directory.mkdir(parents=True, exist_ok=True)
    (directory / SEGMENTER_GRAPH_FILE_NAME).write_bytes(model.SerializeToString())
