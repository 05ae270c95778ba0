import numpy as np
import pytest

from tightcut.models.ctranslate2_weights import CTranslate2Weights

MATRIX = np.random.default_rng(0).normal(size=(4, 8)).astype(np.float32)
BIAS = np.arange(4, dtype=np.float32)


def write_weights(directory, quantization):
    """Save a model whose two layers share their matrix, which CTranslate2 stores as an alias."""
    from ctranslate2.specs import ModelSpec
    from ctranslate2.specs.common_spec import LinearSpec

    class TwoLayerSpec(ModelSpec):
        name = "TwoLayerSpec"

        def __init__(self):
            super().__init__()
            self.first = LinearSpec()
            self.second = LinearSpec()

    spec = TwoLayerSpec()
    spec.first.weight = MATRIX.copy()  # Quantization overwrites it.
    spec.second.weight = MATRIX.copy()
    spec.first.bias = BIAS
    spec.validate()
    spec.optimize(quantization)
    spec.save(str(directory))
    return directory / "model.bin"


@pytest.mark.parametrize(
    ("quantization", "is_int8"),
    [("int8", True), ("int8_float16", True), ("int16", False), ("float16", False), (None, False)],
)
def test_weights_match_those_that_ctranslate2_saved(tmp_path, quantization, is_int8):
    weights = CTranslate2Weights(write_weights(tmp_path, quantization))

    assert weights["first/weight"] == pytest.approx(MATRIX, abs=0.01)
    assert weights["second/weight"] == pytest.approx(MATRIX, abs=0.01)
    assert weights["first/bias"] == pytest.approx(BIAS)
    assert weights.get_tensor("second/bias") is None
    assert weights.has_int8_tensor("second/weight") == is_int8


def test_weights_with_other_format_version_have_no_tensors(tmp_path):
    path = write_weights(tmp_path, "int8")
    path.write_bytes(b"\7" + path.read_bytes()[1:])
    assert not CTranslate2Weights(path).has_int8_tensor("first/weight")
