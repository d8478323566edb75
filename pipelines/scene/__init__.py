"""The scene document that every engine takes, and the tracks document that every engine gives back."""

from pipelines.scene.document import Part, Scene, SceneObject, Selection
from pipelines.scene.framing import Framing
from pipelines.scene.loading import check_files, load_scene
from pipelines.scene.material import PRESETS, Material
from pipelines.scene.parsing import parse_scene
from pipelines.scene.surroundings import Ground
from pipelines.scene.tracks import Track, Tracks

__all__ = [
    "PRESETS",
    "Framing",
    "Ground",
    "Material",
    "Part",
    "Scene",
    "SceneObject",
    "Selection",
    "Track",
    "Tracks",
    "check_files",
    "load_scene",
    "parse_scene",
]
