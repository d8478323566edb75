"""InTraGen: a diffusion transformer that draws a video from tracks and a prompt."""
