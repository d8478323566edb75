"""The planner that asks a model behind OpenAI's API, or any server that speaks it. The user's pictures go there."""

from pipelines.planner.hosted.planner import HostedPlanner

__all__ = ["HostedPlanner"]
