"""Video diffusion models put to work on a scene: InteractMotion, and Refine on the physics draft."""

from pipelines.motion.backbone import can_run

__all__ = ["can_run"]
