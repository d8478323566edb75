"""Drawing what flows: a smooth surface found along each ray, and loose grains over it."""
