"""The studio: the page, and the server that its stage talks to."""

from app.studio.page import serve

__all__ = ["serve"]
