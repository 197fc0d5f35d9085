"""The rules of a dialogue, as functions over records that Numba compiles into the kernel."""
