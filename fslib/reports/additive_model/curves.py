"""The additive models that suit a table, and the curves of the best: in numbers and in words."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fslib.basis import AdditiveClassifier, AdditiveRegressor
from fslib.core.arrays import Floats
from fslib.core.scaling import is_far
from fslib.display import significant
from fslib.reports.baselines import without_gaps
from fslib.reports.evaluation import Evaluation
from fslib.reports.reading import has_classes
from fslib.tables import Table, TableError

_ROWS_PER_PARAMETER, _MOST_PARAMETERS = 5, 400  # for backward selection
_POINTS = 200
_COMMON = 5  # samples of a level that a sentence may speak of


class _NeverNegative(AdditiveRegressor):
    """For a target that is never below 0, which a sum of curves does not know."""

    def predict(self, X: ArrayLike) -> Floats:
        return super().predict(X).clip(0)


def candidates(table: Table, df: int) -> dict[str, Pipeline]:
    """An additive model in each family that the target allows."""
    assert table.y is not None
    y, name, settings = table.y, "the additive model", _fixed_df(table, df) if df else {}
    if has_classes(table):
        models = {name: AdditiveClassifier(**settings)}
    else:
        models = {name: (AdditiveRegressor if y.min() < 0 else _NeverNegative)(**settings)}
        if not df and y.min() >= 0:  # the effects may multiply
            family = "poisson" if y.min() == 0 or (y % 1 == 0).all() else "gamma"
            models[f"{name} ({family})"] = AdditiveRegressor(family=family)
    first = without_gaps() if df else FunctionTransformer()
    return {name: make_pipeline(first, model) for name, model in models.items()}


def _fixed_df(table: Table, df: int) -> dict[str, Any]:
    """Backward selection, or a group Lasso if the rows are too few."""
    assert table.y is not None
    sizes = table.y.value_counts() if has_classes(table) else pd.Series(len(table.y))
    if len(sizes) > 2:
        raise TableError(f"{table.name}: A fixed df takes 2 classes, not {len(sizes)}. Set df=0.")
    most = np.where(table.X.dtypes == "category", np.inf, df)
    parameters = table.X.nunique().sub(1).clip(upper=most).sum()
    enough = parameters <= min(sizes.min() / _ROWS_PER_PARAMETER, _MOST_PARAMETERS)
    return {"df": df, "selection": "backward" if enough else "group_lasso", "criterion": "bic"}


class Curves:
    """The best additive ``model`` of all sound rows, with those rows as it saw them."""

    def __init__(self, result: Evaluation) -> None:
        pipeline, sound = result.fitted(result.ours), ~result.wrong
        self.result, self.model, self.y = result, pipeline[-1], result.y[sound]
        self.X = pipeline[0].transform(result.table.X[sound])
        self.effects = self.model.term_effects(self.X)
        self.family = "classes" if has_classes(result.table) else self.model.family
        # With more than two classes, each has curves of its own. The commonest come first.
        self.classes = list(self.y.value_counts().index) if self.effects.columns.nlevels > 1 else []

    def sizes(self) -> pd.Series:
        """The standard deviation of each kept input's effect; pooled over several classes."""
        variances = self.effects.var()
        if self.classes:
            variances = variances.groupby(level=1).sum() / len(self.classes)
        return variances**0.5

    def is_curve(self, name: str) -> bool:
        return self.X[name].dtype == float and self.X[name].nunique() > 2

    def table(self, name: str) -> pd.DataFrame:
        """The effect along the input's ordinary range or at each of its values, and at a gap."""
        x = self.X[name].dropna()
        values = sorted(x.unique())
        if self.is_curve(name):
            near = x[~is_far(x.to_numpy())]
            values = list(np.linspace(near.min(), near.max(), _POINTS))
        curve = self.model.term_curve(name, [*values, np.nan] if self.X[name].hasnans else values)
        return curve.droplevel(1).reset_index() if self.classes else curve

    def in_words(self, name: str) -> str:
        """What an input does over most of its values, read off its table; nothing if little."""
        x, curve = self.X[name], self.table(name).dropna(subset="value")
        if self.is_curve(name):
            curve = curve[curve["value"].between(*x.quantile([0.05, 0.95]))]
        else:
            curve = curve[curve["value"].map(x.value_counts()).to_numpy(float) >= _COMMON]
        rise = curve["effect"].max() - curve["effect"].min()
        if not rise >= self.sizes()[name] / 2:  # its effect lies in gaps or in rare values
            return ""
        top, bottom = (curve["value"][at] for at in curve["effect"].agg(["idxmax", "idxmin"]))
        subject, amount = "the fitted value is", f"{significant(rise, 2)} higher at"
        if self.family == "classes":
            subject = f"the odds of “{self.model.classes_[1]}” are"
        if self.family != "gaussian":
            amount = f"{significant(np.exp(rise), 3 if rise < 1 else 2)} times as high at"
        link = "than" if self.family == "gaussian" else "as"
        return f"For “{name}”, {subject} {amount} {_value(top, x)} {link} at {_value(bottom, x)}."


def _value(value: Any, x: pd.Series) -> str:
    """A level in quotes, or a number to a fiftieth or so of the input's usual spread."""
    if x.dtype != float:
        return f"“{value}”"
    spread = np.ptp(x.quantile([0.05, 0.95])) or 1.0
    decimals = 0 if (x.dropna() % 1 == 0).all() else max(0, int(np.ceil(-np.log10(spread / 20))))
    return f"{value:z{',' if abs(value) >= 1e4 else ''}.{decimals}f}"
