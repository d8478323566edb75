"""How a model draws clips that it never saw: MTEM from the pixels, and a grid to look at."""

from collections.abc import Sequence

import numpy as np

from pipelines.arrays import Pixels
from pipelines.datasets import Sample
from pipelines.intragen.model import Model
from pipelines.intragen.sampling import Sampler
from pipelines.metrics import score_tracks
from pipelines.metrics.following import follow, moving
from pipelines.metrics.trajectories import Trajectories

_COLUMNS = 8


def validate(model: Model, samples: Sequence[Sample]) -> tuple[float | None, Pixels]:
    """The mean MTEM on moving objects, and a picture with each real clip above its sample."""
    width, height = model.shape.size
    scores, rows = [], []
    for seed, sample in enumerate(samples):
        real = Trajectories.of(sample.tracks())
        tracks = Trajectories(real.ids, real.points, model.shape.size, real.fps).in_picture()
        video = np.stack(list(Sampler(model, sample.captions[0], seed).video(tracks)))
        if (wanted := moving(tracks)).ids:
            scores.append(score_tracks(wanted, follow(video, wanted), drawn=True).mtem_percent)
        shown = np.linspace(0, len(video) - 1, _COLUMNS).astype(int)
        rows += [np.hstack(list(sample.video(shown)[:, :height, :width])), np.hstack(list(video[shown]))]
    known = [score for score in scores if score is not None]
    return float(np.mean(known)) if known else None, np.vstack(rows)
