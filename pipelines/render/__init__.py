"""Bodies back into the photo: their surfaces, their shading and their shadows."""
