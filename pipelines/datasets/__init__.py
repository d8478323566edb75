"""Data sets of clips with tracks, masks, flow and captions: the four simulated ViN kinds, or real videos."""

from pipelines.datasets.kinds import KINDS, PROMPTS
from pipelines.datasets.store import Dataset, Sample, open_dataset

__all__ = ["KINDS", "PROMPTS", "Dataset", "Sample", "open_dataset"]
