"""A track file to a result folder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from pipelines.events import Event
from pipelines.intragen.maps import write_control_maps
from pipelines.intragen.order import Order
from pipelines.result import Production, Result, write_result


def generate_clip(order: Order, folder: Path, *, inputs: list[Path], on_event: Callable[[Event], None]) -> Result:
    """Draw the order, with its control maps beside it. The result replaces none of the `inputs`."""
    from pipelines.intragen.engine import perform

    tracks = order.tracks
    production = Production(tracks.ids, tracks.fps, tracks.frames, "intragen", order.seed, inputs)
    events = (on_event(event) or event for event in perform(order))
    return write_result(production, events, folder, extras={"control.mp4": partial(write_control_maps, tracks)})
