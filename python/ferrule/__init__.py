"""Runs and trains neural networks on CUDA, on any Vulkan GPU and on the CPU.

    import ferrule as fr

    upscale = fr.compile(fr.load_onnx("x2.onnx"), fr.Device.open("auto"), precision="f16")
    fr.save_image("large.png", upscale(fr.load_image("photo.png"))[0])

`ferrule.nn` has layers and training, and `ferrule.backend` is an ONNX back end.
"""

from ferrule import nn as nn
from ferrule._errors import DeviceError as DeviceError
from ferrule._errors import Error as Error
from ferrule._errors import FileError as FileError
from ferrule._errors import InvalidArgument as InvalidArgument
from ferrule._errors import OutOfMemory as OutOfMemory
from ferrule._errors import OverBudget as OverBudget
from ferrule._errors import Unsupported as Unsupported
from ferrule._native import *  # noqa: F403
from ferrule._native import _version  # type: ignore[attr-defined]

__version__: str = _version
