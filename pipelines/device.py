"""Where torch's models run. Importing this module imports torch, which takes seconds."""

import torch

from pipelines.machine import ZERO_GPU

DEVICE = (not ZERO_GPU and torch.accelerator.current_accelerator(check_available=True)) or torch.device("cpu")
