"""Big matrix products: the one place where clustering and scoring meet a GPU."""

import ctypes
import sys
from functools import cache

import numpy as np

# Multiplications below which the trip to the GPU and back costs more than it saves.
GPU_WORK = 2**31


def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a @ b.T` in true float32, never TF32: exact Ward relies on its error bound."""
    a, b = np.asarray(a, dtype=np.float32), np.asarray(b, dtype=np.float32)
    if a.size * len(b) >= GPU_WORK and has_gpu():
        return torch_product(a, b, "cuda")
    return a @ b.T


def torch_product(a: np.ndarray, b: np.ndarray, device: str) -> np.ndarray:
    import torch

    # Whether float32 means TF32 is a setting of the whole process, and so not ours to change.
    shortened = torch.backends.cuda.matmul.fp32_precision == "tf32"
    precision = torch.float64 if shortened else torch.float32
    left, right = (torch.tensor(np.ascontiguousarray(m), device=device) for m in (a, b))
    result = (left.to(precision) @ right.to(precision).T).float()
    # Copying to memory that is not pinned takes longer than a processor's cores take to multiply.
    received = torch.empty(result.shape, dtype=torch.float32, pin_memory=result.is_cuda)
    return received.copy_(result).numpy()


@cache
def has_gpu() -> bool:
    """Whether torch can use CUDA. Without a driver, this answers without importing torch."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
        import torch
    except (OSError, ImportError):
        return False
    return torch.cuda.is_available()
