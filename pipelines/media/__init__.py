"""Pictures in; pictures and video out."""

from pipelines.media.pictures import read_mask, write_png
from pipelines.media.portraits import read_picture
from pipelines.media.video import VideoWriter

__all__ = ["VideoWriter", "read_mask", "read_picture", "write_png"]
