"""Drawing 3D Gaussian splats as their bodies move and deform."""
