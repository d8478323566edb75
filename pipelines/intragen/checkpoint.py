"""A model as one safetensors file. Its metadata holds the format, the architecture and the names of its worlds."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Literal

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import nn

import assets
from pipelines.device import DEVICE
from pipelines.errors import InputError
from pipelines.intragen.architecture import Architecture
from pipelines.intragen.glossary import Glossary
from pipelines.intragen.model import Model
from pipelines.intragen.worlds import Worlds
from pipelines.scene.fields import Document
from pipelines.scene.parsing import checked, parse_json
from pipelines.staging import staged

SHIPPED = Path(assets.__file__).parent / "intragen" / "small.safetensors"
_KEY = "jostle"


class Label(Document):
    format: Literal[1] = 1
    architecture: Architecture
    steps: int
    kinds: tuple[str, ...]
    captions: tuple[str, ...]
    glossary: Glossary | None = None


def save_model(model: Model, path: Path, *, steps: int) -> None:
    worlds = model.worlds
    label = Label(
        architecture=model.shape, steps=steps, kinds=worlds.kinds, captions=worlds.captions, glossary=worlds.glossary
    )
    tensors = {name: weight.detach().half().cpu().contiguous() for name, weight in stored(model).state_dict().items()}
    with staged(path.parent) as scratch:
        pictures = {"worlds": torch.from_numpy(worlds.thumbnails), "palette": torch.from_numpy(worlds.palette)}
        metadata = {_KEY: json.dumps(label.model_dump())}
        save_file(tensors | pictures, scratch / path.name, metadata)


def read_label(path: Path) -> Label:
    try:
        with safe_open(path, "pt") as file:
            text = file.metadata()[_KEY]
    except FileNotFoundError as error:
        raise InputError(f"{path}: there is no such file; give the model.safetensors that training wrote") from error
    except (OSError, SafetensorError, KeyError, TypeError) as error:
        raise InputError(f"{path}: not a whole Jostle checkpoint; give a file that `jostle train` wrote") from error
    return checked(Label, parse_json(text.encode(), kind="checkpoint", source=str(path)), source=str(path))


def load_weights(model: Model, path: Path) -> None:
    """The model may be of another picture size."""
    label, tensors = read_label(path), load_file(path)
    try:
        model.worlds = Worlds(
            tensors.pop("worlds").numpy(), label.kinds, label.captions, tensors.pop("palette").numpy(), label.glossary
        )
        places = tensors["transformer.places.layouts"].float().movedim(-1, 0)[None]
        places = nn.functional.interpolate(places, model.transformer.places.layouts.shape[:2], mode="bilinear")
        stored(model).load_state_dict(tensors | {"transformer.places.layouts": places[0].movedim(0, -1)})
    except (KeyError, RuntimeError) as error:
        raise InputError(f"{path}: its weights do not fit the model that it describes; copy it again") from error


def load_model(path: Path | None = None) -> Model:
    """The shipped model by default. The latest one stays loaded."""
    path = path or SHIPPED
    return _load(path, read_label(path).architecture, path.stat().st_mtime_ns)


@lru_cache(1)
def _load(path: Path, shape: Architecture, _modified: int) -> Model:
    model = Model(shape, DEVICE)
    load_weights(model, path)
    return model


def stored(model: Model) -> nn.Module:
    """The networks that a checkpoint holds. It only names pretrained ones."""
    return nn.ModuleDict(
        {"transformer": model.transformer} | ({"vae": model.vae} if model.shape.vae == "small" else {})
    )
