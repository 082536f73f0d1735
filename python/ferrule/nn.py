"""Layers, losses, optimisers and the trainer."""

from ferrule._errors import Diverged as Diverged
from ferrule._native._nn import *  # noqa: F403
