"""Generated clips whose true tracks are known, for the tests and the benchmark of tracking."""

import colorsys

import cv2
import numpy as np
from skimage import data

from pipelines.media import VideoWriter
from pipelines.metrics.trajectories import Trajectories


def bounce(rng, radii, size, frames, speed, *, collide=True, pole=False):
    """(balls, frames, 2): elastic discs in a box. `speed` is in pixels a frame."""
    places = []
    while len(places) < len(radii):
        radius = radii[len(places)]
        place = rng.uniform(radius, np.subtract(size, radius))
        if pole and abs(place[0] - size[0] / 2) < 3 * radius:
            continue
        if all(np.hypot(*(place - other)) > radius + r for other, r in zip(places, radii, strict=False)):
            places.append(place)
    places, angles = np.array(places), rng.uniform(0, 2 * np.pi, len(radii))
    velocities = speed * rng.uniform(0.5, 1.5, (len(radii), 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    path = []
    for _ in range(frames):
        path.append(places.copy())
        for _ in range(8):
            places += velocities / 8
            velocities = np.where(places < radii[:, None], abs(velocities), velocities)
            velocities = np.where(places > np.subtract(size, radii[:, None]), -abs(velocities), velocities)
            gaps = np.linalg.norm(places[:, None] - places, axis=2) - radii[:, None] - radii
            for a, b in np.argwhere(np.triu(gaps < 0, 1)) if collide else ():
                normal = (places[b] - places[a]) / np.hypot(*(places[b] - places[a]))
                push = max(0, (velocities[a] - velocities[b]) @ normal) * normal
                velocities[a] -= push
                velocities[b] += push
    return np.stack(path, axis=1)


def sprite(rng, radius, look, hue):
    """(side, side, 4) floats: colour from 0 to 255, and coverage."""
    half = int(radius) + 2
    y, x = np.mgrid[-half : half + 1, -half : half + 1] / radius
    colour = np.ones((*x.shape, 3)) * colorsys.hsv_to_rgb(0.02 if look == "same" else hue, 0.85, 240)
    if look == "grey":
        colour[:] = rng.uniform(90, 150)
    if look == "shaded":
        colour *= 1 - 0.3 * np.hypot(x + 0.4, y + 0.4)[..., None]
    if look == "textured":
        top, left = rng.integers(60, 260, 2)
        colour = cv2.resize(data.astronaut()[top : top + 160, left : left + 160], x.shape, interpolation=cv2.INTER_AREA)
    return np.dstack([colour, np.clip((1 - np.hypot(x, y)) * radius + 0.5, 0, 1)]).astype(np.float32)


def paste(frame, picture, place, degrees=0.0):
    half = len(picture) // 2
    corner = np.floor(place - 0.5).astype(int) - half
    matrix = cv2.getRotationMatrix2D((half, half), -degrees, 1)
    matrix[:, 2] += place - 0.5 - half - corner
    low, high = np.maximum(corner, 0), np.minimum(corner + len(picture) + 1, frame.shape[1::-1])
    if (high > low).all():
        matrix[:, 2] -= low - corner
        moved = cv2.warpAffine(picture, matrix, tuple(high - low), borderMode=cv2.BORDER_REPLICATE)
        window = frame[low[1] : high[1], low[0] : high[0]]
        window[:] = window + (moved[..., :3] - window) * moved[..., 3:]


def ball_clip(
    file,
    *,
    seed=0,
    size=(480, 270),
    frames=48,
    balls=16,
    radius=0.04,
    speed=0.012,
    look="flat",
    photo=False,
    shadow=None,
    drift=0.0,
    collide=True,
    pole=False,
    spin=0.0,
    grip=0.0,
):
    """Write a clip and return its true tracks.

    `radius` is a share of the height, `speed` and `drift` of the width each frame. `shadow` is its blur in radii,
    `spin` degrees a frame, and `grip` the tracked point's distance from the centre in radii.
    """
    rng = np.random.default_rng(seed)
    radii = radius * size[1] * rng.uniform(0.85, 1.15, balls)
    centres = bounce(rng, radii, size, frames, speed * size[0], collide=collide, pole=pole)
    sprites = [sprite(rng, r, look, n / balls) for n, r in enumerate(radii)]
    shades = [np.pad(each * np.float32([0, 0, 0, 0.4]), ((len(each) // 2,) * 2,) * 2 + ((0, 0),)) for each in sprites]
    shades = [cv2.GaussianBlur(each, (0, 0), 0.3 + (shadow or 0) * r) for each, r in zip(shades, radii, strict=True)]
    turns = spin * rng.choice([-1, 1], (balls, 1)) * np.arange(frames)
    scenery = cv2.resize(data.coffee() if seed % 2 else data.chelsea(), size)
    if not photo:
        scenery[:] = (225, 225, 220) if look == "grey" else (30, 90, 60)
    with VideoWriter(file, fps=30) as video:
        for t in range(frames):
            view = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 20 * drift * t, 1 + drift * t / 2)
            view[:, 2] += drift * size[0] * np.array([t, 6 * np.sin(t / 9)])
            frame = cv2.warpAffine(scenery, view, size, borderMode=cv2.BORDER_REFLECT)
            for n in range(balls if shadow is not None else 0):
                paste(frame, shades[n], centres[n, t] + 0.45 * radii[n])
            for n in range(balls):
                paste(frame, sprites[n], centres[n, t], turns[n, t])
            if pole:
                frame[:, abs(np.arange(size[0]) - size[0] / 2) < 1.5 * radii.mean()] = 70
            video.write(frame)
    arms = grip * radii[:, None] * np.exp(1j * np.radians(turns))
    return Trajectories(tuple(map(str, range(balls))), centres + np.dstack([arms.real, arms.imag]), size, 30)
