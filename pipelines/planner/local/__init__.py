"""The planner that runs on this computer: SmolVLM2 names what it sees, and MiniLM says what the names mean."""

from pipelines.planner.local.planner import LocalPlanner

__all__ = ["LocalPlanner"]
