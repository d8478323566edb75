"""From pictures to things: cut-outs, the background behind them, the camera, and 3D bodies."""
