"""The `compiled` engine: the same dialogues as integers, played by Numba."""
