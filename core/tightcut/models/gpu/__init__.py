"""Runs Parakeet's encoder on a GPU, through onnxruntime's WebGPU plugin."""
