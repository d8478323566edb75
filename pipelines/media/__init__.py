"""Pictures in; pictures and video out."""

from pipelines.media.pictures import picture_size, read_mask, write_png
from pipelines.media.portraits import read_picture
from pipelines.media.video import VideoWriter

__all__ = ["VideoWriter", "picture_size", "read_mask", "read_picture", "write_png"]
