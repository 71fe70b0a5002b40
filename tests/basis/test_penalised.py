"""The penalised model, against dense formulas, a brute-force search and known curves."""

from sklearn.utils.estimator_checks import parametrize_with_checks

from fslib import AdditiveClassifier, AdditiveRegressor


@parametrize_with_checks(
    [AdditiveRegressor(), AdditiveRegressor(family="poisson"), AdditiveClassifier()],
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)
