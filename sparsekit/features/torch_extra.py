"""PyTorch and transformers, which only pretraining and `compute-hf-feats` need."""

import importlib
from typing import Any

from sparsekit.errors import missing_extra


def import_extra(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise missing_extra(error.name, "hf") from error


def fastest_placement() -> dict[str, str]:
    """The `device` and `dtype` to train with: a GPU if there is one, and bfloat16 where the hardware has it."""
    torch = import_extra("torch")
    if torch.cuda.is_available():
        device, has_bfloat16 = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        device, has_bfloat16 = "cpu", torch.cpu.get_capabilities().get("avx512_bf16", False)
    return {"device": device, "dtype": "bfloat16" if has_bfloat16 else "float32"}
