"""Matrix products and sums of rows, outside autograd, that do not depend on the thread count.

They read chosen rows and columns where they lie, so nothing is gathered or copied first.
"""

import numpy as np
import torch
from torch import Tensor

from loga_pl.networks.kernels.library import Field, call

Rows = Tensor | tuple[Tensor, np.ndarray]  # a matrix, or the rows of one that an index picks


def rows(matrix: Rows | None) -> tuple[Field, Field, Field]:
    """The fields of product.h's Rows. A vector stands for any number of equal rows."""
    if matrix is None:
        return 0, 0, 0
    data, index = matrix if isinstance(matrix, tuple) else (matrix, None)
    *step, column_step = data.stride()
    assert data.dtype == torch.float32 and column_step == 1
    return data.data_ptr(), step[0] if step else 0, index


def _count(matrix: Rows) -> int:
    return len(matrix[1]) if isinstance(matrix, tuple) else matrix.shape[0]


def project(x: Rows, weight: Tensor, bias: Tensor | None, out: Tensor) -> Tensor:
    """out = x @ weight.T + bias"""
    shape = (*out.shape, weight.shape[1], True)
    call("matrices", "multiply", *shape, *rows(x), *rows(weight), *rows(bias), *rows(out))
    return out


def multiply(x: Rows, weight: Tensor, start: Tensor | None, out: Tensor) -> Tensor:
    """out = x @ weight + start"""
    shape = (*out.shape, weight.shape[0], False)
    call("matrices", "multiply", *shape, *rows(x), *rows(weight), *rows(start), *rows(out))
    return out


def weight_gradients(d_out: Rows, x: Rows, d_weight: Tensor, d_bias: Tensor | None) -> None:
    """Those of `project`: d_weight = d_out.T @ x, and d_bias = d_out.sum(0)."""
    shape = (*d_weight.shape, _count(x))
    call("matrices", "outer", *shape, *rows(d_out), *rows(x), *rows(d_weight), d_bias)


def sum_rows(x: Rows, group: np.ndarray, groups: int) -> Tensor:
    """The sum of the rows in each group, [groups, width]. Row i is in group[i]."""
    data = x[0] if isinstance(x, tuple) else x
    sums = data.new_empty(groups, data.shape[1])
    call("matrices", "sum_rows", len(group), *sums.shape, *rows(x), group, sums)
    return sums
