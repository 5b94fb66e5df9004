"""Which device PyTorch runs on, and what it can do."""

import torch

from moetrack.runtime.errors import DeviceError
from moetrack.runtime.loading import DeviceRequest


def torch_device(name: str, option: str = "--device") -> torch.device:
    """For auto, cpu, cuda or cuda:N. `option` is the one that errors name."""
    request = DeviceRequest.parse(name)
    if request.index is None or not (request.insists or torch.cuda.is_available()):
        return torch.device("cpu")
    if request.index >= torch.cuda.device_count():
        raise DeviceError(f"PyTorch finds no GPU {request.index}; install it with CUDA, or give {option} cpu")
    return torch.device("cuda", request.index)


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
