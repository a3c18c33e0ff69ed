from functools import partial

import numpy as np
import pytest

from topictree.routing.vectors import products
from topictree.routing.vectors.products import product, torch_product

RANDOM = np.random.default_rng(0)
A, B = RANDOM.normal(size=(30, 64)), RANDOM.normal(size=(20, 64))


def test_the_product_is_float32_whatever_comes_in():
    assert product(A, B).dtype == np.float32
    np.testing.assert_allclose(product(A, B), A @ B.T, atol=1e-4)


@pytest.mark.parametrize("precision", ["ieee", "tf32"])
def test_the_torch_path_agrees_with_numpy_on_the_best_device_here(precision, request):
    import torch

    settings = torch.backends.cuda.matmul
    request.addfinalizer(partial(setattr, settings, "fp32_precision", settings.fp32_precision))
    settings.fp32_precision = precision
    a, b = A.astype(np.float32)[::-1], B.astype(np.float32)
    result = torch_product(a, b, "cuda" if products.has_gpu() else "cpu")
    assert result.dtype == np.float32
    np.testing.assert_allclose(result, product(a, b), atol=1e-4)


def test_only_big_products_go_to_the_gpu(monkeypatch):
    devices = []
    monkeypatch.setattr(products, "has_gpu", lambda: True)
    monkeypatch.setattr(products, "torch_product", lambda a, b, device: devices.append(device))
    monkeypatch.setattr(products, "GPU_WORK", A.size * len(B))
    product(A[1:], B)
    assert devices == []
    product(A, B)
    assert devices == ["cuda"]
