"""Sky and mountains."""

import cv2
import numpy as np

from pipelines.arrays import Floats
from pipelines.examples.drawings.paint import gradient, mix, noise, ramp, rgb, unit
from pipelines.examples.drawings.tracer import FOCAL, View

_HAZE = (0.56, 0.70, 0.86)


def sky(view: View, *, place: float, cover: float = 0.0, tall: float = 520) -> Floats:
    """(3, h, w) fair weather, lit from the left. `place` picks the clouds; the blue is deepest `tall` rows up."""
    x, y = view.grid[:, : int(view.horizon) + 2]
    up = ((view.horizon - y) / tall).clip(0)
    stops = {0: (0.72, 0.81, 0.88), 0.14: (0.47, 0.68, 0.88), 0.45: (0.17, 0.42, 0.82), 1.1: (0.05, 0.2, 0.64)}
    light = gradient(up[:, :1], stops) * (1 + 0.2 * (0.5 - x / view.size[0]))
    # The clouds flatten towards the horizon, though less than a level sheet would, since they have height.
    u, v = (x - view.size[0] / 2) / (tall * (0.2 + 0.34 * up)) + place, 5.2 * np.log(up + 0.22)
    billows = noise(u * 5, v * 4, 5, fading=0.56)
    body, sunward = (noise(u - shift, v + 1.7 * shift, 2) for shift in (0, 0.07))
    density = body + 0.27 * billows + cover - 0.42
    relief = billows - noise(u * 5 - 0.16, v * 4 + 0.22, 4, fading=0.56)
    lit = ramp(1.5 * (body - sunward) + 0.3 * relief - 0.25 * density.clip(0), -0.65, 0.3)
    cloud = mix(rgb(0.47, 0.56, 0.72, like=x), rgb(1.08, 1.04, 0.99, like=x), lit)
    light = mix(light, cloud, ramp(density, -0.06, 0.34) * ramp(up, -0.03, 0.22))
    return np.pad(light, ((0, 0), (0, view.size[1] - len(x)), (0, 0)), "edge")


def mountains(view: View, behind: Floats, *, place: float, altitude: float, nearest: float, rise: float = 1) -> Floats:
    """A snowy range in front of (3, h, w) light, from `altitude` above its lakes and from `nearest` on.

    Its peaks are about one unit high. Each column of the picture is a row of samples running away from the camera.
    """
    width, height = view.size
    depths = np.geomspace(nearest, 24, 900, dtype=np.float32)[:, None]
    x = (view.grid[0, :1] - width / 2) / FOCAL * depths
    scale = 0.16 * ramp(depths, nearest, 1.12 * nearest) + 0.85 * ramp(depths, 7.5, 15)
    land = rise * scale * noise(x * 0.27 + place, depths * 0.24, 9, fading=0.46, ridged=True)
    east = np.gradient(land, axis=1) * FOCAL / depths
    away = (np.gradient(land, axis=0) - east * np.gradient(x, axis=0)) / np.gradient(depths, axis=0)
    normal = unit([-east, np.ones_like(land), away])

    mottle = noise(x * 9, depths * 5, 5, fading=0.75)
    green = mix(rgb(0.012, 0.04, 0.018, like=x), rgb(0.13, 0.21, 0.035, like=x), ramp(mottle + 4 * normal[1], 3.2, 4.1))
    level = land / rise + 0.06 * mottle
    colour = mix(green, rgb(0.16, 0.15, 0.145, like=x) * (1 + 0.25 * mottle), ramp(level - 0.4 * normal[1], 0.02, 0.25))
    colour = mix(colour, 0.9, ramp(level + 1.5 * normal[1], 1.82, 1.92))
    sun = (-0.76 * normal[0] + 0.56 * normal[1] + 0.33 * normal[2]).clip(0)
    light = colour * (rgb(1.35, 1.17, 0.92, like=x) * sun + rgb(0.17, 0.27, 0.46, like=x) * (0.5 + 0.5 * normal[1]))
    haze = 1 - np.exp(-((depths / 33) ** 1.5) * (0.6 + 1.5 * np.exp(-3 * land / rise)) * rgb(0.7, 0.9, 1.25, like=x))
    light = mix(light, rgb(*_HAZE, like=x), haze)

    skyline = np.maximum.accumulate((land - altitude) / depths * FOCAL - view.horizon, axis=0)
    rows = -np.arange(0.25, height, 0.5)
    samples = np.arange(len(depths))
    found = np.array([np.interp(rows, line, samples, left=-9, right=-9) for line in skyline.T], np.float32).T.copy()
    columns = np.broadcast_to(np.arange(width, dtype=np.float32), found.shape).copy()
    layers = [cv2.remap(each, columns, found, cv2.INTER_LINEAR) for each in (*light, np.ones_like(land))]
    seen = np.array([cv2.resize(layer, view.size, interpolation=cv2.INTER_AREA) for layer in layers])
    return np.asarray(behind * (1 - seen[3]) + seen[:3], np.float32)
