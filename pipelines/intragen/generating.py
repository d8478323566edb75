"""A track file to a result folder."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from pipelines.events import Event
from pipelines.intragen.maps import write_control_maps
from pipelines.intragen.order import Order
from pipelines.result import Production, Result, write_result


def generate_clip(order: Order, folder: Path, *, inputs: list[Path], on_event: Callable[[Event], object]) -> Result:
    """Draw the order, with its control maps beside it. The result replaces none of the `inputs`."""
    from pipelines.intragen.engine import perform

    def events() -> Iterator[Event]:
        for event in perform(order):
            on_event(event)
            yield event

    tracks = order.tracks
    production = Production(tracks.ids, tracks.fps, tracks.frames, "intragen", order.seed, inputs)
    return write_result(production, events(), folder, extras={"control.mp4": partial(write_control_maps, tracks)})
