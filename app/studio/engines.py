"""The engines that have a video model: what they offer, InTraGen's worlds, and its control maps."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Body

from app.studio.arguments import Given, Modelling, Reading, Visitor
from app.studio.hosting import Hosting
from app.studio.sprites import as_url, shown
from app.studio.warming import LOADING, import_models
from pipelines.intragen.letterbox import Letterbox
from pipelines.media import write_png
from pipelines.motion import backbone
from pipelines.scene import Framing, Scene

if TYPE_CHECKING:
    from pipelines.intragen.model import Model

# They leave the viewpoint open, so that another seed shows another.
_WORLDS = {
    "pool": "Pool on a green table",
    "dominoes": "Dominoes on a brown table",
    "football": "Football on a green pitch",
    "movi": "Objects tossed onto a grey floor",
}
_WORLD_SIDE = 512
_MAPS_SIDE = 512
_MOST_MAPS = 96
_LONGEST_PROMPT = 2000

routes = APIRouter()


def choices() -> dict[str, Any]:
    backbones = {
        name: {
            "title": traits.title,
            "seeds": traits.seeds,
            "general": traits.general,
            "download": traits.weights and traits.weights.download_bytes,
        }
        for name, traits in backbone.MODELS.items()
    }
    return {"worlds": _WORLDS, "backbones": backbones, "allowedBackbones": Hosting.from_environment().backbones}


def get_ready(scene: Scene) -> None:
    """Import a scene's engine, so that its job does not do that at the same time as a request."""
    if scene.engine != "physics":
        import_models(f"pipelines.{scene.engine}.engine")


def _model() -> "Model":
    import_models("pipelines.intragen.engine")
    from pipelines.intragen.checkpoint import load_model

    with LOADING:
        return load_model()


@routes.get("/backbone")
def usual_backbone(_: Modelling) -> str:
    """The one that a scene gets on this computer if it names none."""
    import_models()
    return backbone.choose().name


@routes.post("/worlds/draw")
def draw_world(
    visitor: Visitor,
    prompt: Annotated[str, Body(max_length=_LONGEST_PROMPT)],
    seed: Annotated[int, Body(ge=0, lt=2**64)],
    _: Modelling,
) -> str:
    """The name of a picture of the prompt's world, without objects."""
    model = _model()
    from pipelines.intragen.sampling import Sampler

    width, height = model.shape.size
    times = max(1, round(_WORLD_SIDE / max(width, height)))
    box = Letterbox((times * width, times * height), model.shape.size)
    with visitor.scratch() as scratch:
        file = scratch / "world.png"
        write_png(file, box.picture_out(Sampler(model, prompt, seed).scenery()))
        return visitor.keep(file)


@routes.post("/worlds/find")
def find_world(visitor: Visitor, view: Given, _: Modelling) -> Any:
    """The `kind` of world that a scene's `background`, `crop` and `size` show, or None if the model knows none such."""
    scene = visitor.scene({**view, "objects": [{}]} if isinstance(view, dict) else view)
    photo, model = shown(scene.background, None), _model()
    framing = Framing.of(scene, photo.full_size)
    picture = Letterbox(framing.size, model.shape.size).picture_in(framing.apply(photo.whole[..., :3]))
    found = model.worlds.find(picture)
    return {"kind": None if found is None else model.worlds.kinds[found]}


@routes.post("/maps")
def draw_maps(visitor: Visitor, scene: Given, _: Reading) -> list[str]:
    """Both control maps, side by side, from the first frame to the last. A long clip has fewer than it has frames."""
    from pipelines.intragen.maps import control_maps
    from pipelines.intragen.order import Order

    tracks = Order.of_scene(visitor.scene(scene)).tracks
    if tracks.frames > _MOST_MAPS:
        tracks = replace(tracks.stretched(_MOST_MAPS), fps=tracks.fps * (_MOST_MAPS - 1) / (tracks.frames - 1))
    return [as_url(maps, side=_MAPS_SIDE) for maps in control_maps(tracks)]
