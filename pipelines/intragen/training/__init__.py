"""Training an InTraGen model on a data set."""
