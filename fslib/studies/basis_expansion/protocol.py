"""The experiments of the basis-expansion notebook."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import GradientBoostingClassifier, StackingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from fslib.basis import MARS, AdditiveClassifier, BSplineBasis, NaturalSpline
from fslib.core.arrays import Floats
from fslib.core.folds import cross_fit
from fslib.core.progress import progress

BOOK_INPUTS = ["sbp", "tobacco", "ldl", "famhist", "obesity", "alcohol", "age"]
BOOK_TERMS = [name for name in BOOK_INPUTS if name != "alcohol"]
FOLDS = 5
REFERENCE_MODEL = "straight lines"


def pointwise_variance(x: Floats) -> pd.DataFrame:
    """Figure 5.3: the variance of each fitted value, for noise of variance 1, indexed by x."""
    bases = {
        "line": BSplineBasis(knots=[], degree=1, intercept=True),
        "cubic": BSplineBasis(knots=[], intercept=True),
        "cubic spline": BSplineBasis(knots=[0.33, 0.66], boundary_knots=(0, 1), intercept=True),
        "natural spline": NaturalSpline(
            knots=[0.26, 0.42, 0.58, 0.74], boundary_knots=(0.1, 0.9), intercept=True
        ),
    }
    x = np.sort(x)
    leverages = {
        name: (np.linalg.qr(basis.fit_transform(x[:, None])).Q ** 2).sum(axis=1)
        for name, basis in bases.items()
    }
    return pd.DataFrame(leverages, pd.Index(x, name="x"))


def edge_variances(n_samples: int, seed: int) -> pd.DataFrame:
    """The variances at the first and last of 50 uniform points, for many such samples."""
    samples = np.random.default_rng(seed).uniform(size=(n_samples, 50))
    ends = [pointwise_variance(x).iloc[[0, -1]].set_axis(["left", "right"]) for x in samples]
    return pd.concat(ends, keys=range(n_samples), names=["sample", "end"])


def starting_points(X: pd.DataFrame, y: pd.Series, df: int) -> pd.DataFrame:
    """Where stepwise selection ends, from the book's seven inputs and from all nine."""
    rows = []
    for inputs, selection, criterion in [
        (BOOK_INPUTS, "backward", "aic"),
        (list(X), "backward", "aic"),
        (list(X), "forward", "aic"),
        (list(X), "backward", "bic"),
    ]:
        model = AdditiveClassifier(df, selection=selection, criterion=criterion).fit(X[inputs], y)
        search = f"{selection} {criterion.upper()}"
        rows.append((len(inputs), search, ", ".join(model.terms_), model.deviance_, model.aic_))
    return pd.DataFrame(rows, columns=["inputs", "search", "terms kept", "deviance", "aic"])


def subsample_selections(
    model: AdditiveClassifier, X: pd.DataFrame, y: pd.Series, n_samples: int, seed: int
) -> pd.DataFrame:
    """Whether each input is kept when a random tenth of the rows is left out; a row a draw."""
    rng, kept = np.random.default_rng(seed), []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a separated fit still selects
        for _ in progress(range(n_samples), "Subsamples", n_samples):
            rows = rng.permutation(len(X))[len(X) // 10 :]
            kept.append(X.columns.isin(clone(model).fit(X.iloc[rows], y.iloc[rows]).terms_))
    return pd.DataFrame(kept, columns=X.columns)


def share_keeping_exactly(kept: pd.DataFrame, terms: Sequence[str]) -> float:
    return float((kept == kept.columns.isin(terms)).all(axis=1).mean())


def controls(df: int, seed: int) -> dict[tuple[str, str], BaseEstimator]:
    """The models to compare, by their way of controlling the basis and their name."""
    tree = DecisionTreeClassifier(min_samples_leaf=20, random_state=seed)
    stumps = GradientBoostingClassifier(max_depth=1, random_state=seed)
    return {
        ("none", "no inputs"): DummyClassifier(),
        ("restriction", REFERENCE_MODEL): AdditiveClassifier(df=1),
        ("restriction", "all splines"): AdditiveClassifier(df),
        ("selection", "backward AIC"): AdditiveClassifier(df, selection="backward"),
        ("selection", "backward BIC"): AdditiveClassifier(
            df, selection="backward", criterion="bic"
        ),
        ("selection", "stagewise"): AdditiveClassifier(df, selection="stagewise"),
        ("selection", "CART"): GridSearchCV(
            tree, {"max_leaf_nodes": [2, 3, 4, 6, 9]}, scoring="neg_brier_score"
        ),
        ("selection", "MARS"): StackingClassifier([("hinges", MARS())], AdditiveClassifier(df=1)),
        ("selection", "boosting"): stumps,
        ("regularisation", "Lasso"): AdditiveClassifier(df, selection="lasso"),
        ("regularisation", "group Lasso"): AdditiveClassifier(df, selection="group_lasso"),
    }


def held_out_probabilities(
    models: dict[tuple[str, str], BaseEstimator],
    X: pd.DataFrame,
    y: pd.Series,
    repeats: int,
    seed: int,
) -> pd.DataFrame:
    """Each row's probability of its true class, from models whose every choice ignored that row."""
    inputs = pd.get_dummies(X, drop_first=True).to_numpy(np.float64)
    classes = y.to_numpy()
    splitter = RepeatedStratifiedKFold(n_splits=FOLDS, n_repeats=repeats, random_state=seed)
    splits = list(splitter.split(inputs, classes))
    parts = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a separated fit pays in its score
        for (control, name), model in progress(models.items(), "Models"):
            _, chances = cross_fit(model, inputs, classes, None, splits, _probabilities)
            for (_, test), part in zip(splits, chances, strict=True):
                right = part[np.arange(len(test)), classes[test]]
                columns = {"control": control, "model": name, "row": test, "probability": right}
                parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def _probabilities(model: BaseEstimator, X: np.ndarray) -> np.ndarray:
    return model.predict_proba(X)


def score_controls(held_out: pd.DataFrame) -> pd.DataFrame:
    """Error rate and log loss, with the loss above the reference model and its standard error."""
    right = held_out["probability"]
    # A tree's pure leaf can give the truth probability 0; the floor keeps its loss finite.
    scored = held_out.assign(error=right < 0.5, loss=-np.log(right.clip(lower=1e-3)))
    by_row = scored.groupby(["control", "model", "row"], sort=False)[["error", "loss"]].mean()
    reference = scored[scored["model"] == REFERENCE_MODEL].groupby("row")["loss"].mean()
    by_row["gap"] = by_row["loss"] - reference[by_row.index.get_level_values("row")].to_numpy()
    by_model = by_row.groupby(["control", "model"], sort=False)
    table = by_model.mean().assign(se=by_model["gap"].sem())
    return table.set_axis(["error rate", "log loss", "above lines", "standard error"], axis=1)
