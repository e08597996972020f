"""The model-written cases of the `verdict` benchmark, with one module for each language."""
