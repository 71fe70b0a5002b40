import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import parametrize_with_checks

from fslib import BSplineBasis, NaturalSpline, TensorProductSpline

KINDS = [NaturalSpline, BSplineBasis, TensorProductSpline]


def column(values):
    return np.asarray(values, dtype=float)[:, None]


@parametrize_with_checks([kind() for kind in KINDS])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("index", range(14))
def test_equals_r_inside_and_outside_the_range(reference, index):
    case = reference("basis")["bases"][index]
    settings = {key.replace("Boundary.", "boundary_"): v for key, v in case["settings"].items()}
    kind = NaturalSpline if case["kind"] == "natural" else BSplineBasis
    basis = kind(**settings).fit(column(case["x"]))
    assert_allclose(basis.knots_[0], case["interior_knots"], atol=1e-12)
    assert_allclose(basis.transform(column(case["x_new"])), case["matrix"], atol=1e-9)


def test_natural_spline_spans_the_books_truncated_powers():
    x, knots = np.linspace(-1, 2, 60), np.array([0, 0.2, 0.5, 0.7, 1])
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    d = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    book = np.column_stack([np.ones(60), x, d[:, :-1] - d[:, -1:]])
    spline = NaturalSpline(knots=knots[1:-1], boundary_knots=(0, 1), intercept=True)
    ours = spline.fit_transform(column(x))
    assert ours.shape == book.shape
    assert_allclose(ours @ np.linalg.lstsq(ours, book)[0], book, atol=1e-11)


@pytest.mark.parametrize("kind", [NaturalSpline, BSplineBasis])
def test_many_columns_are_expanded_one_by_one(kind):
    X = np.random.default_rng(0).lognormal(size=(30_000, 3))
    apart = [kind().fit_transform(X[:, [j]]) for j in range(3)]
    assert_allclose(kind().fit_transform(X), np.hstack(apart))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("scale", [1e-200, 1e-3, 1e200])
def test_units_and_row_order_do_not_matter(kind, scale):
    X = np.random.default_rng(1).normal(size=(40, 2))
    moved = kind().fit((X[::-1] + 5) * scale).transform((2 * X + 5) * scale)
    assert_allclose(moved, kind().fit(X).transform(2 * X), atol=1e-9)


@pytest.mark.parametrize("kind", [NaturalSpline, BSplineBasis])
@pytest.mark.parametrize("pile", [0, 4, 9], ids=["low", "middle", "high"])
def test_piled_up_quantiles_give_a_full_rank_basis(kind, pile):
    x = column([*np.linspace(0, 9, 19), *[pile] * 200])
    basis = kind(df=7).fit_transform(x)
    assert np.linalg.matrix_rank(basis - basis.mean(axis=0)) == 7


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("values", [[3, 3, 3], [0, 0], [0.3, 0.1 + 0.2], [0, 1, 1, 1], [1, 2, 5]])
def test_few_distinct_values_stay_finite_and_distinct(kind, values):
    basis = kind().fit(column(values))
    assert np.isfinite(basis.transform(column([-10, 10]))).all()
    rows = basis.transform(column(values)).round(9)
    assert len(np.unique(rows, axis=0)) == len(np.unique(np.round(values, 9)))


def test_tensor_product_holds_every_product():
    X = pd.DataFrame(np.random.default_rng(2).uniform(size=(50, 2)), columns=["a", "b"])
    own = NaturalSpline(3).set_output(transform="pandas").fit_transform(X)
    tensor = TensorProductSpline(3).set_output(transform="pandas").fit_transform(X)
    assert list(own) == ["a_1", "a_2", "a_3", "b_1", "b_2", "b_3"]
    assert np.linalg.matrix_rank(tensor.assign(constant=1.0)) == 16
    for name in tensor:
        assert_allclose(tensor[name], own[name.split(":")].prod(axis=1))


@pytest.mark.parametrize(
    ("basis", "message"),
    [
        (NaturalSpline(0), "df must be a whole number from 1"),
        (NaturalSpline(1, intercept=True), "df must be a whole number from 2"),
        (BSplineBasis(2), "df must be a whole number from 3"),
        (BSplineBasis(degree=0), "degree"),
        (NaturalSpline(knots=[7]), "knots must lie between.*'x0'"),
        (NaturalSpline(knots=[np.nan]), "knots must lie between"),
        (NaturalSpline(boundary_knots=(1, 0)), "boundary_knots"),
        (TensorProductSpline(400), "160,000 products"),
    ],
)
def test_impossible_settings_are_named(basis, message):
    with pytest.raises(ValueError, match=message):
        basis.fit([[0, 1], [1, 2], [2, 0]])
