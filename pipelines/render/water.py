"""The photo's water set in motion, and bodies cut, refracted and reflected by it.

It works on the finished picture of the bodies and its depth, so meshes, layers and strings are all treated alike.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from pipelines.arrays import Floats, Mask, Pixels
from pipelines.perception.lifting.placing import Figure
from pipelines.perception.lifting.setting import Pool, beside, nearest
from pipelines.perception.masks import distance_to, resized, scaled, size_of
from pipelines.render.raster_kernels import Sight
from pipelines.render.ripples import Ripples
from pipelines.render.shadows import Discs
from pipelines.scene import Scene
from pipelines.window import Window

# Lengths are in sizes of the largest object.
_SWAY, _RING_SWAY = 0.02, 0.022
_SWELL_SHARE = 0.2  # of the waves' true height; all of it would make the photo look like rubber
_FEATHER = 0.25
_SIGHT = (0.06, 1.6)  # how far one sees through the murkiest and the clearest water
_TANK_PATH = 0.11  # of water between a tank's glass and a body
_TANK_AIR = 0.35  # a region with no more of its height than this above the surface is seen from the side
_FARTHEST = 12  # in the objects' distances
_OUTLINE_CELLS, _BOLD_LEVELS = 16, 8  # cells to a size, and the change between two at which an outline starts to count
_CELLS = (320, 720)  # along the picture's long side, across and down


class Water:
    def __init__(self, scene: Scene, pool: Pool, figures: Sequence[Figure], photo: Pixels, still: Mask) -> None:
        """`still` marks what stands in the photo's water and must not sway with it."""
        self._pool, self._camera = pool, figures[0].relief.camera
        self._size = max(float(f.relief.silhouette.extent.max()) * f.relief.metres_per_pixel for f in figures)
        self._ripples = Ripples(pool, self._size, seed=scene.seed)
        self._frame_seconds = min(scene.speed, 1) / scene.fps, scene.speed / scene.fps
        self._seconds = 0.0
        camera, figure = self._camera, nearest(figures, pool.box.reshape(2, 2))
        self._size_px = self._size / figure.relief.metres_per_pixel
        self._plane_z = float(figure.relief.centre[2])
        self._row = float(camera.project(np.array([0, pool.level, self._plane_z]))[0][1])
        top, bottom = pool.box[1::2]
        self._side_on = (
            pool.water.y is not None
            and camera.pitch < math.radians(20)
            and (self._row < top + _TANK_AIR * (bottom - top) or pool.level > 0.9 * camera.height_m)
        )
        box = pool.box.copy()
        if self._side_on:
            box[1] = self._row - 2 * pool.waves[:, 0].sum() / figure.relief.metres_per_pixel - 0.1 * self._size_px
        self.window = Window.spanning(box.reshape(2, 2), camera.size)
        if not self.window:
            return
        self._step = np.maximum(np.round(max(camera.size) / np.array(_CELLS)), 1).astype(int)
        shape = np.maximum(-(-np.array(self.window.size) // self._step), 2)
        scale = np.array(self.window.size) / shape
        pixels = (np.dstack(np.meshgrid(*map(np.arange, shape))) + 0.5) * scale + self.window.box[:2]
        if self._side_on:
            self._points = beside(figure, pixels).astype(np.float32)
            places, self._near = self._points[..., :2], np.ones(pixels.shape[:2], np.float32)
            self._rows = pixels[..., 1].astype(np.float32)
        else:
            depths = np.minimum(camera.level_depth(pixels, pool.level), _FARTHEST * camera.distance_m)
            self._points = camera.unproject(pixels, depths).astype(np.float32)
            far = np.clip(2 - 2 * depths / (_FARTHEST * camera.distance_m), 0, 1)
            places, self._near = self._points[..., ::2], np.minimum(far * figure.relief.depth / depths, 2)
        self._cells = np.dstack([places, np.abs(np.gradient(places[..., 1], axis=0))]).astype(np.float32)
        rays = camera.rays(pixels)
        self._steepness = np.clip(-rays[..., 1] / np.linalg.norm(rays, axis=-1), 0.2, 1).astype(np.float32)

        inside = np.zeros(photo.shape[:2], bool)
        inside[self.window.index] = self._fine(self._near) > 0
        reach = min(_FEATHER * self._size_px, 0.25 * min(self.window.size))
        self.cover = _eased(distance_to(~inside) / max(0.25 * reach, 1))
        """(H, W) from 0 to 1, where the picture shows water."""
        free = _eased((distance_to(~inside | still)[self.window.index] - 1) / max(reach, 1))
        self._free = cv2.resize(free, shape.tolist(), interpolation=cv2.INTER_AREA) * self._near.astype(np.float32)
        self._supple = np.asarray(cv2.resize(_supple(photo[self.window.index], self._size_px), shape.tolist()))
        self._unswayed = free == 0
        self._grid = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in self.window.size)))
        dark, bright = np.percentile(photo[self.window.index][::4, ::4].mean(2), (10, 95))
        self._glitter = float(np.clip(bright - dark, 50, 130))

    def advance(self, frame: int, bodies: Sequence[Discs]) -> None:
        clock, self._seconds = (frame * step for step in self._frame_seconds)
        self._ripples.advance(clock, self._seconds, bodies)
        slopes = self._ripples.slopes(self._cells)
        chop, rings = slopes[..., :2], slopes[..., 2:]
        pixel_m = self._size / self._size_px
        if self._side_on:
            line = self._points[:1].copy()
            ringing = self._ripples.slopes(np.dstack([line[..., 0], line[..., 2], 0 * line[..., 0]]))[0, :, 2]
            rise = (self._pool.surface(line[0], self._seconds) - self._pool.level) / pixel_m
            rise = (rise + 0.02 * self._size_px * ringing).astype(np.float32)
            self._line = self._row - cv2.resize(rise[None], (self.window.size[0], 1))[0]
            below = self._rows - np.float32(self._row)
            self._slopes = chop * np.clip(below / (0.1 * self._size_px), 0, 1)[..., None]
            sway = 0.4 * _SWAY * self._size_px * self._slopes
            sway[..., 1] += rise * np.exp(-((below / (3 * np.abs(rise).max() + 0.2 * self._size_px)) ** 2))
            glint = 0.5 * np.exp(-(((below + rise) / (0.012 * self._size_px + self._step[1] / 2)) ** 2))
            glint += 0.03 * self._slopes[..., 0]
        else:
            self._slopes = chop + 1.3 * rings
            sway = self._size_px * (_SWAY * self._supple[..., None] * chop + _RING_SWAY * rings)
            sway[..., 1] *= np.sqrt(self._steepness)
            swell = (self._pool.surface(self._points[::4, ::4], self._seconds) - self._pool.level).astype(np.float32)
            heave = cv2.resize(swell, chop.shape[1::-1], interpolation=cv2.INTER_CUBIC) * self._supple
            sway[..., 1] += _SWELL_SHARE * math.cos(self._camera.pitch) / pixel_m * heave
            # What tilts away from the viewer mirrors more sky.
            glint = 0.05 * chop[..., 1] + 0.36 * rings[..., 1] + 0.16 * rings[..., 0]
        self._sway = (sway * self._free[..., None]).astype(np.float32)
        self._glint = (self._glitter * glint * np.minimum(self._free, 1)).astype(np.float32)

    def stir(self, pixels: Pixels, window: Window) -> None:
        """Move the water in these pixels of the backdrop, which hold all of it."""
        own = pixels[self.window.within(window).index]
        sources = cv2.add(self._fine(self._sway), self._grid)
        swayed = cv2.remap(own, sources, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        swayed = cv2.add(swayed, cv2.merge([self._fine(self._glint).astype(np.int16)] * 3), dtype=cv2.CV_8U)
        cv2.copyTo(swayed, (~self._unswayed).view(np.uint8), own)

    def immerse(self, sights: Floats, window: Window, backdrop: Pixels, loose: Mask) -> None:
        """Change the colours in a window's `sights` to what shows of them above, through and in the water.

        `loose` says which figures that holds for, after a first entry for what belongs to none.
        """
        shown = (sights[..., 3] > 0) & loose[sights[..., Sight.figure].astype(np.intp)]
        rows, columns = np.nonzero(shown)
        if not len(rows):
            return
        pixels = np.stack([columns + window.left, rows + window.top], 1) + np.float32(0.5)
        depths = 1 / np.maximum(sights[rows, columns, Sight.nearness], 1e-9)
        points = self._camera.unproject(pixels, depths).astype(np.float32)
        heights, wet = self._heights(pixels, points)
        pixel_m = depths / self._camera.focal_px
        under = (wet * np.clip(0.5 - heights / (1.5 * pixel_m), 0, 1)).astype(np.float32)[:, None]
        colours = sights[rows, columns, Sight.colour]
        # The meniscus catches the light, and what the water has just left is wet and darker.
        line = (wet * np.exp(-((heights / (0.008 * self._size + 0.5 * pixel_m)) ** 2)))[:, None]
        damp = (wet * np.exp(-np.abs(heights) / (0.05 * self._size)))[:, None]
        dry = colours * (1 - under)
        dry[:, :3] *= 1 - 0.22 * damp
        dry[:, :3] += 0.4 * line * (235 * dry[:, 3:] - dry[:, :3])
        sights[rows, columns, Sight.colour] = dry

        sunk = under[:, 0] > 0
        beneath = self._refracted(pixels[sunk], (colours * under)[sunk], -heights[sunk], window, backdrop)
        aloft = ~sunk & (wet > 0)
        mirrored = self._reflected(points[aloft], colours[aloft], heights[aloft], window, backdrop)
        for place, picture in filter(None, (mirrored, beneath)):
            over = sights[place.within(window).index][..., Sight.colour]
            over += (1 - over[..., 3:]) * picture

    def _heights(self, pixels: Floats, points: Floats) -> tuple[Floats, Floats]:
        """Each point's metres above the surface, and 1 where there is water at all."""
        pool = self._pool
        wet = ((points[:, ::2] > pool.lower) & (points[:, ::2] < pool.upper)).all(1)
        if pool.water.y is not None:
            wet &= pixels[:, 1] < pool.box[3]
        if self._side_on:
            columns = np.clip(pixels[:, 0] - self.window.left, 0, len(self._line) - 1).astype(int)
            return (self._line[columns] - pixels[:, 1]) * self._size / self._size_px, np.asarray(wet, np.float32)
        cells = np.dstack([points[:, 0], points[:, 2], np.zeros(len(points), np.float32)])
        heights = points[:, 1] - pool.surface(points, self._seconds)
        lapping = np.abs(heights) < 0.1 * self._size
        if lapping.any():
            heights[lapping] -= 0.012 * self._size * self._ripples.slopes(cells.compress(lapping, 1))[0].sum(1)
        return heights, np.asarray(wet, np.float32)

    def _refracted(
        self, pixels: Floats, colours: Floats, depths: Floats, window: Window, backdrop: Pixels
    ) -> tuple[Window, Floats] | None:
        """What shows of (n, 4) premultiplied colours that lie `depths` metres under the surface."""
        place = self._around(pixels)
        if not place:
            return None
        cells = np.floor(pixels - place.box[:2]).astype(int)
        within = ((cells >= 0) & (cells < place.size)).all(1)
        columns, rows = cells[within].T
        depths, colours = np.maximum(depths[within], 0) / self._size, colours[within]
        sight = _SIGHT[0] * (_SIGHT[1] / _SIGHT[0]) ** self._pool.water.clarity
        steepness = float(self._crop(self._steepness, place).mean())
        path = _TANK_PATH + 0.02 * depths if self._side_on else depths * (1.5 - 0.5 * steepness)
        left = np.exp(-path / sight)[:, None]
        water = np.array(cv2.mean(backdrop[place.within(window).index])[:3])
        tint = ((water + 10) / (water.max() + 10)) ** 0.5
        if self._side_on:
            colours[:, :3] = left * tint * colours[:, :3] + (1 - left) * water * colours[:, 3:]
        else:  # the surface mirrors the sky over it
            colours[:, :3] *= tint * (0.55 + 0.3 * left)
            colours *= left * (0.6 + 0.3 * steepness)
        picture = np.zeros((*place.size[::-1], 4), np.float32)
        picture[rows, columns] = colours
        # Light bends more the longer it has gone through water, and not at all at the waterline.
        lever = np.zeros((*place.size[::-1], 2), np.float32)
        lever[rows, columns] = np.stack([np.minimum(depths / 0.12, 1), np.ones(len(rows))], 1)
        lever = np.asarray(cv2.blur(lever, (1 + round(0.2 * self._size_px) // 2 * 2, 3)), np.float32)
        shifts = (0.012 if self._side_on else 0.035) * self._size_px * self._crop(self._slopes, place)
        shifts *= lever[..., :1] / (lever[..., 1:] + 0.02)
        if self._side_on:  # a tank's glass magnifies
            shifts[..., 0] -= 0.08 * (np.arange(place.size[0]) - columns.mean() if len(columns) else 0)
        return place, self._displaced(picture, shifts, place) * self.cover[place.index][..., None]

    def _reflected(
        self, points: Floats, colours: Floats, heights: Floats, window: Window, backdrop: Pixels
    ) -> tuple[Window, Floats] | None:
        if self._side_on:
            return None
        pixels, depths = self._camera.project(points - 2 * heights[:, None] * np.array([0, 1, 0], np.float32))
        place = self._around(pixels)
        if not place:
            return None
        # At half size the mirrored points leave no gaps. The nearest in each cell is seen.
        width, height = -(-np.array(place.size) // 2)
        cells = np.floor((pixels - place.box[:2]) / 2).astype(int)
        order = np.flatnonzero(((cells >= 0) & (cells < (width, height))).all(1))
        order = order[np.argsort(-depths[order], kind="stable")]
        steepness = float(self._crop(self._steepness, place).mean())
        strength = (0.68 - 0.5 * steepness) * np.exp(-np.maximum(heights[order], 0) / (1.3 * self._size))
        small = np.zeros((height, width, 4), np.float32)
        small[cells[order, 1], cells[order, 0]] = colours[order] * strength[:, None] * (0.8, 0.8, 0.8, 1)
        small = np.asarray(cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((3, 1))), np.float32)
        picture = cv2.resize(cv2.GaussianBlur(small, (3, 3), 0), None, fx=2, fy=2)[: place.size[1], : place.size[0]]
        # The photo's own wavelets break it up: where they mirror the sky, they do not mirror the body.
        grey = backdrop[place.within(window).index].mean(2, dtype=np.float32)
        broad = 1 + round(0.15 * self._size_px) // 2 * 2
        wavelets = np.clip(
            (cv2.blur(grey, (5, 1)) - cv2.blur(grey, (2 * broad + 1, broad))) / (0.4 * self._glitter), -1, 1
        )
        shifts = self._size_px * self._crop(self._slopes, place)[..., ::-1] * np.array([0.045, 0.02], np.float32)
        shifts += self._size_px * wavelets[..., None] * np.array([0.03, 0.06], np.float32)
        shares = np.minimum(1 - 0.45 * wavelets, 1.3) * self.cover[place.index]
        return place, self._displaced(np.asarray(picture), shifts, place) * shares[..., None]

    def _around(self, pixels: Floats) -> Window:
        """The water near these pixels."""
        if not len(pixels):
            return Window()
        box = Window.spanning(pixels, self._camera.size).box + 0.15 * self._size_px * np.array([-1, -1, 1, 1])
        return Window.covering(np.clip(box, np.tile(self.window.box[:2], 2), np.tile(self.window.box[2:], 2)))

    def _displaced(self, picture: Floats, shifts: Floats, place: Window) -> Floats:
        sources = (self._grid[: place.size[1], : place.size[0]] + shifts).astype(np.float32)
        return np.asarray(cv2.remap(picture, sources[..., 0], sources[..., 1], cv2.INTER_LINEAR), np.float32)

    def _fine(self, cells: Floats) -> Floats:
        return np.asarray(cv2.resize(cells, self.window.size, interpolation=cv2.INTER_LINEAR))

    def _crop(self, cells: Floats, place: Window) -> Floats:
        """`_fine`, for only a part of the water."""
        scale = np.divide(cells.shape[1::-1], self.window.size)
        warp = np.column_stack([np.diag(scale), (place.within(self.window).box[:2] + 0.5) * scale - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(cells, warp, place.size, flags=flags, borderMode=cv2.BORDER_REPLICATE))


def _supple(picture: Pixels, size_px: float) -> Floats:
    """On a coarse grid, 1 on open water and near 0 around bold outlines, which belong to rocks and banks."""
    small = resized(picture, scaled(size_of(picture), min(_OUTLINE_CELLS / size_px, 1))).astype(np.float32)
    slopes = [cv2.Sobel(cv2.GaussianBlur(small, (0, 0), 1.5), -1, *axis) / 8 for axis in ((1, 0), (0, 1))]
    bold = _eased(np.hypot(*slopes).max(2) / _BOLD_LEVELS - 1)
    return np.asarray(1 - 0.85 * cv2.GaussianBlur(cv2.dilate(bold, np.ones((5, 5))), (0, 0), 2), np.float32)


def _eased(shares: Floats) -> Floats:
    shares = np.clip(shares, 0, 1).astype(np.float32)
    return np.asarray(shares * shares * (3 - 2 * shares))
