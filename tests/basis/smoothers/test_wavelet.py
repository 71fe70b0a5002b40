import numpy as np
import pytest
from numpy.testing import assert_allclose

from fslib import WaveletShrinkage
from fslib.data import load

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.downloads("nmr")
@pytest.mark.parametrize(
    "case", ["sym8_universal_soft", "sym8_universal_hard", "haar_universal_soft", "sym8_sure_soft"]
)
def test_nmr(reference, case):
    expected = reference("smoothers")["wavelets"][case]
    wavelet, threshold, rule = case.split("_")
    X, y, _ = load("nmr")
    model = WaveletShrinkage(wavelet, threshold=threshold, rule=rule, boundary="periodic").fit(X, y)
    assert_allclose(model.thresholds_, expected["thresholds"])
    assert [np.count_nonzero(level) for level in model.shrunk_[1:]] == expected["details_kept"]
    assert model.df_ == 16 + sum(expected["details_kept"])
    assert_allclose(model.predict(X)[::16], expected["fit_every_16th_from_first"])


@pytest.mark.parametrize("n", [2, 3, 17, 100, 1001])
@pytest.mark.parametrize("threshold", ["universal", "sure"])
@pytest.mark.parametrize("level", [0.0, 3.0])
def test_constant_signal_of_any_length(n, threshold, level):
    x = np.arange(n)
    fit = WaveletShrinkage(threshold=threshold).fit(x, np.full(n, level)).predict(x)
    assert_allclose(fit, level)


@pytest.mark.parametrize("n", [777, 1000])
def test_trend_keeps_its_ends(n):
    x = np.linspace(0, 50, n)
    y = x + np.random.default_rng(0).normal(size=n)
    assert np.abs(WaveletShrinkage().fit(x, y).predict(x) - x).max() < 1.2


def test_order_units_and_ties():
    rng = np.random.default_rng(0)
    x, noise, order = np.arange(300.0), rng.normal(size=300), rng.permutation(600)
    y = 5 * (x > 100) + rng.normal(size=300)
    twice = np.r_[y + noise, y - noise]
    other = WaveletShrinkage().fit(np.r_[x, x][order] / 7, 1e6 * twice[order])
    assert_allclose(other.predict(x / 7) / 1e6, WaveletShrinkage().fit(x, y).predict(x), atol=1e-9)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"wavelet": "symlet"}, "orthogonal wavelet.*'symlet'"),
        ({"wavelet": "bior2.2"}, "orthogonal wavelet"),
        ({"levels": 7}, "levels must be a whole number from 1 to 6"),
        ({"threshold": "sure", "rule": "hard"}, "rule='soft'"),
    ],
)
def test_errors_name_the_cause(settings, message):
    with pytest.raises(ValueError, match=message):
        WaveletShrinkage(**settings).fit(np.arange(100), np.arange(100))
