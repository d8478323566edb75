"""The simulated kinds of scene. A new one is a module with a `KIND`, and its line here."""

from pipelines.datasets.kinds import dominoes, football, movi, pool

CATALOGUE = {"pool": pool.KIND, "dominoes": dominoes.KIND, "football": football.KIND, "movi": movi.KIND}
KINDS = tuple(CATALOGUE)
PROMPTS = {
    name: kind.worded(
        kind.caption,
        count=3 if kind is football.KIND else 6,
        surface=next(iter(kind.surfaces)),
        view=next(iter(kind.views)),
    )
    for name, kind in CATALOGUE.items()
}
"""A full caption for each kind."""
