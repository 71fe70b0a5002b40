from sklearn.utils.estimator_checks import parametrize_with_checks

from fslib import MARS, LogisticSmoothingSpline, SmoothingSpline, ThinPlateSpline, WaveletShrinkage


class OnRowSums:
    """scikit-learn's checks bring several columns; this hands a one-input smoother their sum."""

    def _only_column(self, table):
        return table.sum(axis=1)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.one_d_array = True, False
        (tags.regressor_tags or tags.classifier_tags).poor_score = True
        return tags


class Spline(OnRowSums, SmoothingSpline):
    pass


class Logistic(OnRowSums, LogisticSmoothingSpline):
    pass


class Wavelet(OnRowSums, WaveletShrinkage):
    pass


def expected_failures(estimator):
    failures = {"check_sample_weight_equivalence_on_dense_data": "GCV counts rows"}
    if isinstance(estimator, OnRowSums):
        failures |= dict.fromkeys(["check_fit1d", "check_fit2d_predict1d"], "a vector is a valid X")
    return failures


@parametrize_with_checks(
    [MARS(), MARS(2), ThinPlateSpline(), Spline(), Logistic(), Wavelet()],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
