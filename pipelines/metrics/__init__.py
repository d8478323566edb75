"""Did a video follow its paths? Tracking, MTEM and picture measures, for any tool's videos."""

from pipelines.metrics.drawn import drawn_tracks
from pipelines.metrics.judging import Options, Reference, score_take
from pipelines.metrics.mtem import Pair, Score, score_tracks

__all__ = ["Options", "Pair", "Reference", "Score", "drawn_tracks", "score_take", "score_tracks"]
