"""The stage: the whole editor, as ES modules in this folder. `main.js` is where to start reading."""

from components.stage.widget import SCRIPTS, Stage

__all__ = ["SCRIPTS", "Stage"]
