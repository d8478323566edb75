"""From flat cut-outs to a camera, a floor and 3D bodies in their places."""
