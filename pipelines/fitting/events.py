"""What a fit yields while it works. Closing its generator cancels it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pipelines.events import Progress
from pipelines.scene import Scene

Status = Literal["fitted", "rough", "undetermined"]
"""`rough` has moved because its first value was ruled out, but is not pinned down. `undetermined` is as it was."""


@dataclass(frozen=True)
class Values:
    """The tuned numbers of one material, by their keys in a scene file."""

    object: str
    part: str | None
    becomes: bool
    """It is the material that the part changes into."""
    numbers: dict[str, float]

    @property
    def label(self) -> str:
        return ", ".join(filter(None, [self.object, self.part, "once changed" * self.becomes]))


@dataclass(frozen=True)
class Step:
    """The values so far. Losses can be compared within a `stage`, since each stage looks at other frames."""

    number: int
    stage: str
    loss: float
    """For a video, 1 is no better than a still picture and 0 is perfect."""
    values: tuple[Values, ...]


@dataclass(frozen=True)
class Finding:
    """What became of one number."""

    label: str
    key: str
    before: float
    after: float
    status: Status


@dataclass(frozen=True)
class Fitted:
    """A fit's last event."""

    scene: Scene
    method: Literal["video", "distillation"]
    values: tuple[Values, ...]
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]
    """Sentences for the user."""
    details: dict[str, object] = field(default_factory=dict)


FitEvent = Progress | Step | Fitted


def remarks(findings: Sequence[Finding], **sentences: str) -> Iterator[str]:
    """For each material, the sentence for each status that it has, with its keys in place of {}."""
    for label in dict.fromkeys(finding.label for finding in findings):
        for status, sentence in sentences.items():
            if keys := [finding.key for finding in findings if (finding.label, finding.status) == (label, status)]:
                yield f"{label}: {sentence.format(' or '.join(keys))}"
