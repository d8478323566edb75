"""Taichi kernels for drawing."""
