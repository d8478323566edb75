"""Material fitting: tunes each part's stiffness and viscosity to a video, or by score distillation from a backbone."""

from pipelines.fitting.events import Finding, FitEvent, Fitted, Step, Values
from pipelines.fitting.tuning import fit
from pipelines.fitting.unknowns import tunable

__all__ = ["Finding", "FitEvent", "Fitted", "Step", "Values", "fit", "tunable"]
