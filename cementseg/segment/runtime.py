"""What runs a network: ONNX Runtime on the CPU, or torch on an NVIDIA GPU."""

import ctypes
import runpy
import sys
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnxruntime

from cementseg.micrograph import FloatImage, InputError
from cementseg.segment.card import Widths

Network = Callable[[FloatImage], FloatImage]  # a normalised image, sides multiples of 32, to its logits
LOGIT_LIMIT = 8.0  # spends the output's 256 levels where the decision is made

onnxruntime.disable_telemetry_events()


@cache
def has_gpu() -> bool:
    """Whether the driver shows a GPU and torch was built for CUDA. Importing torch to ask takes seconds."""
    try:
        driver, count = (
            ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"),
            ctypes.c_int(),
        )
    except OSError:
        return False
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) or not count.value:
        return False
    torch = find_spec("torch")
    return bool(torch and runpy.run_path(str(Path(str(torch.origin)).with_name("version.py")))["cuda"])


def on_cpu(weights: bytes, threads: int = 0) -> Network:
    """The 8-bit network. With 0 `threads`, a run uses every core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # errors are raised, and need not be printed too
    options.enable_mem_pattern = False  # it keeps a block for each image size seen
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # other threads have work
    # A model may name other files to take weights from. No file lies below this one.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", __file__)
    try:
        session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
    except Exception as error:  # its many exceptions share no base class
        raise InputError("it is damaged or incomplete") from error
    if [entry.name for entry in session.get_inputs()] != ["image"]:
        raise InputError("it was not made by cementseg train")
    return lambda image: session.run(None, {"image": np.ascontiguousarray(image[None, None])})[0][0, 0]


def on_gpu(weights: bytes, widths: Widths, device: str = "cuda") -> Network | None:
    """The same weights in float16, or None if this torch cannot use this GPU or driver."""
    import torch

    from cementseg.segment.network import read_back

    network = read_back(weights, widths).half().to(memory_format=torch.channels_last)

    @torch.inference_mode()
    def run(image: FloatImage) -> FloatImage:
        logits = network(torch.from_numpy(image).to(device).half()[None, None])
        return logits[0, 0].float().clamp(-LOGIT_LIMIT, LOGIT_LIMIT).cpu().numpy()

    try:
        network.to(device)
        run(np.zeros((32, 32), np.float32))
    except RuntimeError:  # a GPU or driver too old for this torch, or a GPU that is full
        return None
    return run
