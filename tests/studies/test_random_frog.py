from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from fslib.core.ranking import ranks
from fslib.data import load_corn
from fslib.frog import PLSCV, KennardStone, RandomFrog
from fslib.studies.random_frog import claims, protocol

SHORT = {"n_iter": 100, "n_chains": 1, "max_size": None, "standardize": False}


def split(target):
    table, y, _ = load_corn(target, "m5")
    X, y, wavelengths = table.to_numpy(), y.to_numpy(), table.columns.to_numpy(float)
    train, test = next(KennardStone(test_size=20).split(X))
    return protocol.Split(X[train], y[train], X[test], y[test], wavelengths, target, "m5")


@pytest.fixture(scope="module")
def oil():
    return split("oil")


def stuck_at(centre):
    class Stuck(RandomFrog):
        """Favours the channels near one place, keeps them all, and predicts nothing."""

        def fit(self, X, y):
            super().fit(X, y)
            self.probability_ = 1 - np.abs(np.arange(X.shape[1]) - centre) / 1000
            self.ranking_ = ranks(self.probability_)
            self.support_[:], self.coef_[:], self.intercept_ = True, 0, y.mean()
            return self

    return Stuck


def repeated(data, method, count):
    """Runs on one data set, copied to stand for every reading."""
    random = np.random.default_rng(0)
    frogs = [
        method(n_initial=size, max_components=5, random_state=random, **SHORT).fit(data.X, data.y)
        for size in (2, 50)
        for _ in range(count)
    ]
    runs = pd.DataFrame(protocol.describe(data, frog, random) for frog in frogs)
    copies = product(range(12), (5, 10), (False, True))
    return pd.concat(
        (runs.assign(data=name, components=most, scaled=scaled) for name, most, scaled in copies),
        ignore_index=True,
    )


@pytest.fixture(scope="module")
def sound(oil):
    return repeated(oil, RandomFrog, 30)


def verdicts(found):
    return {claim.id: claim.verdict for claim in found}


def test_every_rule_fails_for_a_frog_that_ignores_the_data(oil):
    runs = repeated(oil, stuck_at(699), 8)
    found = verdicts(claims.judge(runs)[0])
    assert found.pop("start_probable") == "undecided"  # it has no cluster at the start
    assert set(found.values()) == {"not reproduced"}
    assert verdicts(claims.checks(runs, None))["beats_full_spectrum"] == "not reproduced"


@pytest.mark.parametrize(("centre", "name"), [(500, "most_near_500"), (0, "start_probable")])
def test_the_rules_that_the_real_frog_fails_can_be_passed(oil, sound, centre, name):
    assert verdicts(claims.judge(sound)[0])[name] == "not reproduced"
    assert verdicts(claims.judge(repeated(oil, stuck_at(centre), 2))[0])[name] == "reproduced"


def test_agreement_is_judged_on_visited_channels(oil, sound):
    for runs, verdict in [(sound, "not reproduced"), (repeated(oil, stuck_at(0), 2), "reproduced")]:
        assert verdicts(claims.checks(runs, None))["short_runs_agree"] == verdict
    assert protocol.shared([range(60), range(45, 105), range(9), range(9)]).tolist() == [0.25, 0.15]


def test_readings_that_disagree_leave_a_claim_undecided(sound):
    runs = sound.assign(R2=np.where(sound["data"] == 0, 0.99, 0.5))
    assert verdicts(claims.judge(runs)[0])["predicts_accurately"] == "undecided"


def test_nothing_is_judged_without_every_reading_or_after_an_edit(oil, sound):
    noisy, random = replace(oil, X=oil.X + 1e-4), np.random.default_rng(0)
    edits = [(noisy, {}), (replace(oil, target="sugar"), {}), (oil, {"accept_worse": 0.5})]
    lines = [
        protocol.describe(data, RandomFrog(**SHORT, **edit).fit(data.X, data.y), random)
        for data, edit in edits
    ]
    assert sound["published"].all() and not any(line["published"] for line in lines)
    for runs in (sound[sound["data"] == 0], sound.assign(published=False)):
        found = claims.judge(runs)[0] + claims.checks(runs, None)
        assert set(verdicts(found).values()) == {"not run"}


def test_unvisited_channels_in_the_top_60_all_lie_at_the_start(sound):
    padding = (60 - sound["visited"]).clip(lower=0)
    assert padding.any() and padding.equals(sound["at the start, never visited"])


def test_the_full_spectrum_on_oil(oil):
    plain = oil.rmsep(PLSCV(10).fit(oil.X, oil.y))
    assert plain == pytest.approx(0.072780265144)  # libPLS
    assert oil.tuned_rmsep < plain / 2


@pytest.mark.downloads("corn")
def test_short_runs_visit_as_many_channels_as_libpls():
    data = split("moisture")
    frogs = [RandomFrog(**SHORT, random_state=run).fit(data.X, data.y) for run in range(100)]
    # Twenty libPLS runs visit 49 to 112 channels, with a median of 68.5.
    visited = [np.count_nonzero(frog.probability_) for frog in frogs]
    assert np.median(visited) == pytest.approx(68.5, abs=10)


@pytest.mark.downloads("corn")
def test_the_known_answer_is_missed_with_a_reversed_axis_and_another_unit(sound, monkeypatch):
    def on_moisture():
        cars = protocol.cars_paper(45, np.random.default_rng(0))
        return [claim.verdict for claim in claims.checks(sound, cars)[2:]]

    assert on_moisture()[:2] == ["reproduced"] * 2
    X, y, notes = load_corn("moisture", "m5")
    wrong = X.set_axis(X.columns[::-1], axis=1), 2 * y, notes
    monkeypatch.setattr(protocol, "load_corn", lambda *_: wrong)
    assert on_moisture() == ["not reproduced"] * 3


def test_replayed_channels_never_run_out():
    first, draws = protocol.draws_of_fslib(0, 100, 2, 40)
    # Asking for every other channel at each step uses up several supplies.
    pools = [sorted([*first, *lots(list(first), 38)]) for _, _, lots in draws]
    assert pools == [list(range(40))] * 100
