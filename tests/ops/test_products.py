"""MatMul and Gemm."""

import ml_dtypes
import numpy as np
import pytest
from operands import CONSTANT_OR_NOT, normal, whole
from oracle import check_operator, run_operator

import tenonrt as crt


@CONSTANT_OR_NOT
@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((1, 1), (1, 1)),
        ((7,), (7,)),
        ((7,), (2, 7, 5)),
        ((2, 5, 7), (7,)),
        ((1, 700), (700, 333)),
        ((13, 1100), (1100, 80)),
        ((300, 65), (65, 129)),
        ((2, 3, 50, 40), (40, 70)),
        ((50, 40), (2, 3, 40, 70)),
        ((2, 1, 9, 17), (3, 17, 20)),
        ((2, 3, 4, 9, 17), (3, 1, 17, 20)),
        ((12, 128, 64), (12, 64, 128)),
        ((9, 1, 64), (9, 64, 131)),
        ((3, 0), (0, 4)),
        ((2, 3, 0), (2, 0, 70)),
        ((0, 3), (3, 4)),
        ((2, 3), (3, 0)),
        ((0, 2, 3), (1, 3, 4)),
    ],
)
def test_matmul_follows_numpy(a, b, constants):
    a, b = normal(*a), normal(*b)
    check_operator("MatMul", [a, b], constants=constants, expected=[np.float32(a.astype(np.float64) @ b)])


@CONSTANT_OR_NOT
@pytest.mark.parametrize("dtype", ["float16", ml_dtypes.bfloat16, "float64", "int32", "int64", "uint32", "uint64"])
def test_matmul_takes_every_dtype(dtype, constants):
    a, b = whole(dtype, 2, 5, 67), whole(dtype, 67, 70)
    check_operator("MatMul", [a, b], constants=constants, expected=[(a @ b).astype(dtype)])


def test_integer_products_are_exact_and_wrap():
    a, b = np.array([[2**62 + 1, -3]]), np.array([[1, 4], [1, 1]])
    check_operator("MatMul", [a, b], expected=[a @ b])
    check_operator("Gemm", [a, b, b[0]], expected=[a @ b + b[0]])


@CONSTANT_OR_NOT
def test_infinity_and_nan_stay_in_their_rows_and_columns(constants):
    a, b = normal(20, 30), normal(30, 70)
    a[3, 4], a[7, 0], b[4, 5], b[29, 69] = np.inf, np.nan, 0, -np.inf
    check_operator("MatMul", [a, b], constants=constants)


@CONSTANT_OR_NOT
@pytest.mark.parametrize("transpose_a", [0, 1])
@pytest.mark.parametrize("transpose_b", [0, 1])
@pytest.mark.parametrize("size", [(1, 600, 100), (37, 21, 70), (5, 1, 1)])
def test_gemm_transposes(size, transpose_a, transpose_b, constants):
    rows, depth, columns = size
    a = normal(depth, rows) if transpose_a else normal(rows, depth)
    b = normal(columns, depth) if transpose_b else normal(depth, columns)
    check_operator("Gemm", [a, b, normal(columns)], constants=constants, transA=transpose_a, transB=transpose_b)


@pytest.mark.parametrize("factors", [{}, {"alpha": 0.5}, {"beta": -2.0}, {"alpha": 0.0, "beta": 3.0}])
@pytest.mark.parametrize("c", [None, (), (1,), (70,), (1, 70), (300, 1), (300, 70)])
def test_gemm_scales_and_broadcasts_its_addend(c, factors):
    check_operator("Gemm", [normal(300, 9), normal(9, 70), None if c is None else normal(*c)], **factors)


@pytest.mark.parametrize("dtype", ["float16", "float64", "int32", "uint64"])
def test_gemm_scales_every_dtype(dtype):
    a, b, c = whole(dtype, 4, 70), whole(dtype, 6, 70), whole(dtype, 6)
    expected = (0.5 * (a @ b.T) + 2 * c).astype(dtype)
    check_operator("Gemm", [a, b, c], expected=[expected], constants=(1, 2), alpha=0.5, beta=2.0, transB=1)


def test_gemm_of_no_depth_gives_its_addend():
    c = normal(3, 4)
    check_operator("Gemm", [normal(3, 0), normal(0, 4), c], expected=[c])


def test_gemm_ignores_its_addend_if_beta_is_zero():
    a, b = normal(3, 5), normal(5, 4)
    check_operator("Gemm", [a, b, np.full(4, np.nan, np.float32)], expected=[a @ b], beta=0.0)


@pytest.mark.parametrize("dims", ["fixed", "symbolic"])
@pytest.mark.parametrize(
    ("op_type", "shapes", "words"),
    [
        ("MatMul", [(2, 3), (4, 5)], "3 columns.* 4 rows"),
        ("MatMul", [(2, 2, 3), (3, 3, 5)], "broadcast"),
        ("MatMul", [(), (1, 5)], "rank"),
        ("Gemm", [(2, 3), (4, 5)], "3 columns.* 4 rows"),
        ("Gemm", [(1, 2, 3), (3, 5)], "rank"),
        ("Gemm", [(1, 3), (3, 5), (2, 5)], "C does not broadcast"),
    ],
)
def test_shapes_that_do_not_multiply_are_refused(op_type, shapes, words, dims):
    with pytest.raises(crt.Error, match=words):
        run_operator(op_type, [normal(*shape) for shape in shapes], dims=dims)
