"""The model registry, and the code that downloads, converts and runs models without torch."""
