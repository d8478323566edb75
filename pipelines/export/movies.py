"""Exports that are written frame by frame, as they are."""

from pipelines.export.order import Order, passes_of
from pipelines.media import VideoWriter, write_png
from pipelines.media.video import PRORES_4444

PNG_SERIES = f"frame_{'[0-9]' * 5}.png"


def write_mp4(order: Order) -> None:
    with VideoWriter(order.folder / "video.mp4", fps=order.scene.fps) as video:
        for frame in order.frames:
            video.write(frame.pixels)


def write_pngs(order: Order) -> None:
    for number, frame in enumerate(order.frames):
        write_png(order.folder / f"frame_{number:05}.png", frame.pixels)


def write_layers(order: Order) -> None:
    folder, fps = order.folder, order.scene.fps
    with (
        VideoWriter(folder / "background.mov", fps=fps, encoding=PRORES_4444) as background,
        VideoWriter(folder / "shadows.mov", fps=fps, encoding=PRORES_4444) as shadows,
        VideoWriter(folder / "objects.mov", fps=fps, encoding=PRORES_4444) as objects,
    ):
        for passes in map(passes_of, order.frames):
            background.write(passes.background)
            shadows.write(passes.shadows)
            objects.write(passes.objects)
