"""Real videos as clips of a data set."""
