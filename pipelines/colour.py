"""What every stage assumes about sRGB pictures."""

import numpy as np

GAMMA = 2.2
"""Linear light is about an sRGB value, from 0 to 1, to this power."""
LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)
"""Weights of linear red, green and blue."""
