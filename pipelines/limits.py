"""The most that Jostle takes. docs/files.md states these. Lowering one would shut out files that users have kept."""

MIB = 1 << 20

PICTURE_PIXELS = 250_000_000
PICTURE_BYTES = 2048 * MIB
JPEG_SCANS = 500
"""Each is a pass over the whole picture. A progressive JPEG has about ten."""

SPLATS = 20_000_000
SPLAT_BYTES = 4096 * MIB
SPLAT_HEADER_BYTES = MIB

VIDEO_PIXELS = 8192 * 8192
VIDEO_FRAMES = 1_000_000
VIDEO_BYTES = 65_536 * MIB

SCENE_BYTES = 32 * MIB
JSON_DEPTH = 64
RESULT_SIDE = 8192
FRAMES = 100_000
OBJECTS = 200
PARTS = 100
PATH_POINTS = 100_000
PATH_KEYS = 10_000
"""Of `turn`, and of `scale`."""
CLICKS = 100
"""Of `add`, and of `subtract`."""
STROKES = 1000
STROKE_POINTS = 10_000
POKES = 1000
PINS = 200
HINGES = 20
STRINGS = 50
IN_FRONT = 50
HEAT_SOURCES = 20
LEDGES = 50
LEDGE_POINTS = 200
CAMERA_KEYS = 1000
NAME_LETTERS = 200
PATH_LETTERS = 4096
"""Of a file's name, with its folders."""
PROMPT_LETTERS = 100_000

PROJECT_PICTURE_BYTES = 1024 * MIB
"""All of them together, unpacked."""
PROJECT_BYTES = 2048 * MIB
PROJECT_MEMBERS = 50_000

TRACK_BYTES = 256 * MIB
TRACKS = 100_000
TRACK_FRAMES = VIDEO_FRAMES
TRACK_POINTS = 10_000_000
"""Tracks times frames."""
TRACK_PIXELS = 10_000_000
"""A side of the picture, and how far from its corner a point may lie."""
TRACK_FPS = 1_000_000
"""The slowest is one over this."""
TABLE_LINES = 2_000_000
TABLE_CELLS = 30_000_000

MANIFEST_BYTES = 32 * MIB
MANIFEST_ENTRIES = 100_000
