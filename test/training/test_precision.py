import pytest
import torch

from gesture_ros.training import precision


@pytest.mark.parametrize(("has_native_bf16", "expected"), [(False, "fp16"), (True, "bf16")])
def test_gpu_uses_bf16_only_with_native_support(monkeypatch, has_native_bf16, expected):
    def is_bf16_supported(including_emulation=True):
        return including_emulation or has_native_bf16

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", is_bf16_supported)
    monkeypatch.setattr(precision, "Accelerator", dict)
    assert precision.create_accelerator() == {"mixed_precision": expected}
