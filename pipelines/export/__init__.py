"""A scene rendered for somewhere else: the web, a video editor, or a large video model."""

from pipelines.export.targets import BLURRABLE, TARGETS, export

__all__ = ["BLURRABLE", "TARGETS", "export"]
