import numpy as np
import pandas as pd
import pytest

from fslib import NCARegressor, NCARegressorCV
from fslib.data import load
from fslib.studies.robust_nca import claims, protocol

GRID = protocol.source_grid()
UNSCALED = {"standardize": False, "target_scale": 1.0}
LOSSES = {
    "squared": {"loss": "squared", "solver": "lbfgs"},
    "epsilon-insensitive": {"loss": "epsilon_insensitive", "epsilon": 0.8, "solver": "sgd"},
    "bounded": {"loss": lambda a, b: 1 - np.exp(-np.abs(a[:, None] - b)), "solver": "lbfgs"},
}
LAMBDAS = {"squared_lambda", "epsilon_lambda", "bounded_lambda"}
pytestmark = pytest.mark.filterwarnings("ignore:The best alpha|Every weight vanished|L-BFGS has")


class WrongLoss(NCARegressor):
    """Squares where it should not, and does not where it should."""

    def fit(self, X, y):
        asked = self.loss
        self.loss = "bounded" if asked == "squared" else "squared"
        super().fit(X, y)
        return self.set_params(loss=asked)


class NoPenalty(NCARegressor):
    def _minimise(self, sample, alpha, *rest):
        return super()._minimise(sample, 0.0, *rest)


@pytest.fixture(scope="module")
def sample():
    X, y, notes = load("nca_outliers")
    return protocol.Sample(X.to_numpy(), y.to_numpy(), notes["is_outlier"].to_numpy(), [4, 7, 13])


def experiment(sample, method):
    """The notebook's three tables, with searches that all chose the printed lambda."""

    def line(name, alpha, rows=slice(None), run=0):
        model = method(alpha=alpha, **LOSSES[name], **UNSCALED, random_state=run)
        return protocol.describe(name, model.fit(sample.X[rows], sample.y[rows]), sample)

    fits = pd.DataFrame(
        line(name, GRID[point], rows, run) | {"rows": label}
        for name, point in protocol.PRINTED_POINT.items()
        for label, rows in {"all": slice(None), "clean": ~sample.is_outlier}.items()
        for run in range(40 if (name, label) == ("epsilon-insensitive", "all") else 1)
    )
    searches = pd.concat([fits.drop_duplicates("loss")] * 110)
    return searches, pd.DataFrame(line("bounded", alpha) for alpha in GRID[::10]), fits


@pytest.fixture(scope="module")
def tables(sample):
    return experiment(sample, NCARegressor)


def verdicts(found):
    return {claim.id: claim.verdict for claim in found}


def failures(sample, *tables):
    found = verdicts(claims.judge(sample, *tables)[0])
    assert set(found.values()) <= {"reproduced", "not reproduced"}
    return {name for name in found if found[name] == "not reproduced"}


def test_the_sound_method_passes_every_rule(sample, tables):
    assert failures(sample, *tables) == set()


def test_every_rule_about_a_loss_fails_with_the_wrong_loss(sample):
    found = verdicts(claims.judge(sample, *experiment(sample, WrongLoss))[0])
    rest = {found[name] for name in found.keys() - LAMBDAS - {"lambda_matters", "bounded_selects"}}
    assert rest == {"not reproduced"}
    assert found["bounded_selects"] == "partly"


def test_lambda_does_not_matter_to_a_method_that_ignores_it(sample, tables):
    searches, _, fits = tables
    path = pd.DataFrame(
        protocol.describe("bounded", model.fit(sample.X, sample.y), sample)
        for model in (NoPenalty(alpha=a, **LOSSES["bounded"], **UNSCALED) for a in GRID[::20])
    )
    assert failures(sample, searches, path, fits) == {"lambda_matters"}


def test_a_search_that_never_leaves_the_first_lambda_fails(sample, tables):
    searches, *rest = tables
    assert failures(sample, searches.assign(**{"lambda": GRID[0]}), *rest) == LAMBDAS


def test_nothing_is_judged_on_another_sample_or_on_tables_left_over_from_one(sample, tables):
    other = sample._replace(y=sample.y + 0.1 * sample.X[:, 0])
    searches, path, fits = tables
    model = NCARegressor(**LOSSES["bounded"], **UNSCALED).fit(other.X, other.y)
    stale = pd.DataFrame([protocol.describe("bounded", model, other)])
    elsewhere = fits.assign(**{"lambda": 0.01})
    for arguments in [
        (other, *tables),
        (sample, searches, stale, fits),
        (sample, searches, path, elsewhere),
    ]:
        found, findings = claims.judge(*arguments)
        assert set(verdicts(found).values()) == {"not run"}
        assert findings.startswith("No claim is judged")


@pytest.mark.parametrize(
    ("edit", "published"),
    [
        ({}, True),
        ({"loss": lambda a, b: np.minimum(np.abs(a[:, None] - b), 1)}, False),
        ({"standardize": True}, False),
        ({"scoring": "training_loss"}, False),
        ({"alphas": GRID[:3]}, False),
    ],
)
def test_edited_settings_are_noticed(sample, edit, published):
    settings = LOSSES["bounded"] | UNSCALED | {"alphas": GRID, "scoring": "squared_error"} | edit
    model = NCARegressorCV(**settings).fit(sample.X, sample.y)
    assert protocol.describe("bounded", model, sample)["published"] == published


def test_the_sources_seed_gives_its_sample_back(sample, reference):
    X, noise, wild = protocol.normal_numbers(123)
    y = np.cos(X[:, 6]) + np.sin(X[:, 3] * X[:, 12]) + 0.1 * noise
    y[np.subtract(reference("nca")["outlier_rows"]["value"], 1)] = 5 * wild[:25]
    assert sample._replace(X=X, y=y).is_published
    assert noise.std() == pytest.approx(1, rel=0.15)


@pytest.mark.parametrize(
    ("scores", "on_top", "exact"),
    [
        ([3, 0, 2, 0], True, True),
        ([3, 1, 2, 0], True, False),
        ([3, 2, 1, 0], False, False),
        ([3, 0, 0, 0], False, False),
    ],
)
def test_on_top_and_exact(sample, scores, on_top, exact):
    found = protocol.outcome(
        sample._replace(relevant=[1, 3]), np.array(scores), np.array(scores) > 0
    )
    assert (found["on top"], found["exact"]) == (on_top, exact)


def test_our_checks_fail_for_a_method_that_squares_every_loss(sample):
    lines = []
    for k in range(30):
        X, noise, wild = protocol.normal_numbers(k)
        y = np.cos(X[:, 6]) + np.sin(X[:, 3] * X[:, 12]) + 0.1 * noise
        y[:50] = 5 * wild[:50]
        model = NCARegressor(loss="squared").fit(X, y)
        found = protocol.outcome(sample, model.feature_weights_, model.get_support())
        lines.append(found | {"sample": k, "outliers": 50})
    table = pd.DataFrame(lines)
    trials = pd.concat(table.assign(method=name) for name in (protocol.RECIPE, protocol.DEFAULT))
    stress = pd.concat(table.assign(loss=name) for name in LOSSES)
    assert list(verdicts(claims.checks(trials, stress)).values()) == ["not reproduced"] * 3
    assert set(verdicts(claims.checks(trials[:0], stress[:0])).values()) == {"not run"}


def test_the_default_search_recovers_the_features_in_new_samples():
    assert protocol.recovery(range(1, 31), [25], [protocol.DEFAULT])["leads"].sum() >= 28
