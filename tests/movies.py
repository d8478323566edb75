"""Reading exported videos back."""

import av
import numpy as np


def decoded(file, layout="rgb24"):
    with av.open(str(file)) as container:
        return np.array([frame.to_ndarray(format=layout) for frame in container.decode(video=0)], float)


def recombined(background, objects, shadows):
    """As an editor does it: shadows in Multiply, then the objects in Normal with straight alpha."""
    colour, alpha = np.split(decoded(objects, "rgba"), [3], axis=-1)
    return (colour * alpha + (255 - alpha) * decoded(background) * decoded(shadows) / 255) / 255
