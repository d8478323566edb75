"""Taichi kernels of the solids and of what acts on them."""
