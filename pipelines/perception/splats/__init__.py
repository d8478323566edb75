"""From a file of 3D Gaussian splats to a filled body in its place."""
