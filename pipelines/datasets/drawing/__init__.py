"""A ray caster for MuJoCo's solids that needs no display, OpenGL or compiler."""
