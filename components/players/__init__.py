"""Videos that play in step, with their paths drawn over them and their ranking. `main.js` is where to start reading."""

from components.players.widget import Panel, Path2D, Players, Ranking, Show

__all__ = ["Panel", "Path2D", "Players", "Ranking", "Show"]
