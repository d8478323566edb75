"""Where things are in the browser tests' photo, and where they are in a video of it."""

import av
import numpy as np

SIZE = (300, 400)
GREEN, RED = (70, 320), (230, 200)


def frames_of(video):
    with av.open(str(video)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def centre_of_colour(frame, channel):
    others = np.delete(frame, channel, axis=2).max(axis=2).astype(int)
    return np.argwhere(frame[..., channel] > others + 45).mean(axis=0)[::-1]
