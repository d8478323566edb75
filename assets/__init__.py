"""Data that ships with Jostle: material presets and example scenes."""
