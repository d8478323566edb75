"""The sizes. Each large one differs from a smaller one in one way."""

from dataclasses import replace

from benchmarks.everywhere.inputs import Job

USUAL = Job((1920, 1080), frames=80, objects=2)
WIDE = replace(USUAL, size=(3840, 2160))
SOME = replace(USUAL, frames=40, objects=10)
MANY = replace(SOME, objects=50)
HUGE_PHOTO = replace(USUAL, photo=(9248, 5202))
SAND = replace(USUAL, frames=48, material="sand")
SMALL = replace(USUAL, size=(640, 360))
LONG = replace(SMALL, frames=800)
MOTION = replace(SMALL, engine="motion")
FIT = replace(SMALL, frames=36)
CLIP = Job((512, 512), frames=32, objects=3)

OF_A_HUGE_PHOTO = "{job}, from 48 megapixels"
WITH_SAND = "{job}, one crumbling to sand"
TOO_STIFF = 4
WORLD, SENTENCE = "pool", "it bounces"
