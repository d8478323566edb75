"""InteractPhys: rigid bodies and MLS-MPM flesh in one Taichi solver, and the engine built on it."""
