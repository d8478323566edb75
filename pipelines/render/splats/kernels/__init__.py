"""Taichi kernels that draw Gaussian splats."""
