"""From a loose prompt to the full caption of one view. Left to choose, a small model paints a patchwork of several."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Self

from pipelines.scene.fields import Document

_STEM = 5
_TELLING = 4
"""Letters. Shorter words say nothing about the kind."""


class Glossary(Document):
    kinds: dict[str, dict[str, float]]
    """For each word, the share of its uses that fall to each kind."""
    views: tuple[tuple[str, ...], ...]
    """For each view, the words that all its full captions have."""

    @classmethod
    def of(cls, clips: Sequence[tuple[int, str, Sequence[str]]], count: int) -> Self:
        """From each clip's view, kind and captions. Views that no clip shows get no words."""
        always: dict[int, set[str]] = {}
        always_in_kind: dict[str, set[str]] = {}
        uses: dict[str, Counter[str]] = defaultdict(Counter)
        for view, kind, captions in clips:
            full = _stems(captions[0])
            always[view] = always.get(view, full) & full
            always_in_kind[kind] = always_in_kind.get(kind, full) & full
            for stem in _stems(" ".join(captions)):
                uses[stem][kind] += 1
        # Such as colours and viewpoints, which choose within a kind.
        of_views = set().union(*always.values()) - set().union(*always_in_kind.values())
        kinds = {
            stem: {kind: round(times / among.total(), 2) for kind, times in among.items()}
            for stem, among in sorted(uses.items())
            if len(stem) >= _TELLING and stem not in of_views
        }
        return cls(kinds=kinds, views=tuple(tuple(sorted(always.get(view, ()))) for view in range(count)))

    def kind_of(self, prompt: str) -> str | None:
        votes: Counter[str] = Counter()
        for stem in sorted(_stems(prompt)):
            votes.update({kind: share**2 for kind, share in self.kinds.get(stem, {}).items()})
        return max(votes, key=votes.__getitem__, default=None)

    def view_for(self, prompt: str, kinds: Sequence[str], seed: int) -> int:
        """`kinds` are the views'. Seeds take those that fit best in turn, and the first kind is the default."""
        kind, stems = self.kind_of(prompt) or kinds[0], _stems(prompt)
        fits = {view: len(stems.intersection(words)) for view, words in enumerate(self.views) if kinds[view] == kind}
        best = [view for view, fit in fits.items() if fit == max(fits.values())]
        return best[seed % len(best)]


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s")[:_STEM] for word in re.findall(r"[^\W\d]+", text.lower())}
