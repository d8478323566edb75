"""From a click, a box or a mask to an object with soft, clean edges."""
