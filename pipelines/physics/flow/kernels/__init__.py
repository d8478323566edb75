"""Taichi kernels of what flows."""
