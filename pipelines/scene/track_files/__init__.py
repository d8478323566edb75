"""Track files in and out, in Jostle's own format and those of other tools."""

from pipelines.scene.track_files.catalogue import FORMATS, SUFFIXES, read_tracks, write_tracks
from pipelines.scene.track_files.format import Format

__all__ = ["FORMATS", "SUFFIXES", "Format", "read_tracks", "write_tracks"]
