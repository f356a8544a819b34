"""Selects the device and the mixed-precision mode."""

import torch
from accelerate import Accelerator


def is_cpu_bf16_supported() -> bool:
    return torch.cpu._is_avx512_bf16_supported()


def create_accelerator() -> Accelerator:
    """Use bf16 where the hardware supports it natively; else fp16 on a GPU, and fp32 on a CPU."""
    if torch.cuda.is_available():
        has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return Accelerator(mixed_precision="bf16" if has_bf16 else "fp16")
    return Accelerator(cpu=True, mixed_precision="bf16" if is_cpu_bf16_supported() else "no")
