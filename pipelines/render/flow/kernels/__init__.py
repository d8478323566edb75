"""Taichi kernels that draw what flows."""
