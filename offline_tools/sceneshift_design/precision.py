"""Whether PyTorch should work in bfloat16 on this processor."""

import torch


def has_bfloat16() -> bool:
    """It is twice as quick where the processor has the instructions, and far slower where it has not."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
