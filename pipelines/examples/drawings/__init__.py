"""The pictures that the project renders for its examples, one module to a subject."""
