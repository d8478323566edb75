"""A backbone put through both methods and the paper's ablation, with a verdict on each figure."""

import json
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from pipelines import job
from pipelines.events import Event
from pipelines.media import write_png
from pipelines.motion.ablation import ablate
from pipelines.scene import Scene
from pipelines.scene.motion import Motion
from pipelines.scene.parsing import checked
from pipelines.staging import refuse_replacing, staged

_METHODS = "interact", "refine"


@dataclass(frozen=True)
class Verdict:
    what: str
    value: float | None
    limit: float
    at_most: bool

    @property
    def passed(self) -> bool:
        return self.value is not None and (self.value <= self.limit if self.at_most else self.value >= self.limit)

    def __str__(self) -> str:
        value = "not measured" if self.value is None else f"{self.value:.2f}"
        limit = f"at {'most' if self.at_most else 'least'} {self.limit:g}"
        return f"{'pass' if self.passed else 'FAIL'}  {self.what}: {value} ({limit})"


def check(
    scene: Scene, backbone: str, folder: Path, *, on_event: Callable[[Event], object], protect: Iterable[Path] = ()
) -> list[Verdict]:
    """Write `interact.mp4`, `refine.mp4`, their stills, `figure9.png` and `check.json`, all of them or none."""

    def variant(method: str) -> Scene:
        wishes = scene.motion.model_dump() | {"backbone": backbone, "method": method, "seeds": 1}
        return scene.model_copy(update={"engine": "motion", "motion": checked(Motion, wishes, source="check")})

    names = ["figure9.png", "check.json", *(f"{method}.{kind}" for method in _METHODS for kind in ("mp4", "png"))]
    with staged(folder) as scratch:
        refuse_replacing([folder / name for name in names], inputs=[*scene.files, *protect])
        ablation = ablate(variant("interact"), on_event)
        write_png(scratch / "figure9.png", ablation.sheet)
        reports = {}
        for method in _METHODS:
            result = job.render(variant(method), scratch / method, on_event=on_event)
            reports[method] = json.loads(result.report.read_text(encoding="utf-8"))
            result.video.replace(scratch / f"{method}.mp4")
            result.still.replace(scratch / f"{method}.png")
            shutil.rmtree(result.folder)
        figures = {"backbone": backbone, **ablation.figures(), "reports": reports}
        (scratch / "check.json").write_text(json.dumps(figures, indent=2) + "\n", encoding="utf-8")
    drift = reports["refine"]["details"]["mtem_percent_from_draft"]
    return [
        Verdict("error of encoding and decoding, of 255", ablation.vae_error, 15, at_most=True),
        Verdict("movement inside the box, of 255", ablation.movement, 3, at_most=False),
        Verdict("times less background error with the mask", ablation.from_echo.ratio, 10, at_most=False),
        Verdict("Refine's MTEM from its draft, in percent", drift, 2, at_most=True),
    ]
