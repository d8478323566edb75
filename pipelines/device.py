"""Where torch's models run. Importing this module imports torch, which takes seconds."""

import torch

DEVICE = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
