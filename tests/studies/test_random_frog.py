import pytest

from fslib.frog import CARS, RandomFrog
from fslib.studies.random_frog import claims, protocol


def verdicts(*arguments):
    return {claim.id: claim.verdict for claim in claims.judge(*arguments)}


@pytest.mark.downloads("corn")
def test_moisture_verdicts():
    corn = protocol.split_corn("moisture", "m5")
    frog = RandomFrog(random_state=0).fit(corn.X, corn.y)
    runs = protocol.short_runs(corn, 100, 0)
    assert verdicts(corn, "m5", runs, frog, protocol.cars_paper(100, 0)) == {
        "few_visited": "reproduced",
        "most_near_500": "partly",
        "some_near_start": "partly",
        "sixty_too_many": "reproduced",
        "key_pair": "reproduced",
        "full_pls_rmsecv": "reproduced",
        "cars_finds_pair": "partly",
    }
    assert corn.rmsep(frog) == pytest.approx(0.000314, rel=0.15)  # libPLS on the two channels
    # Twenty libPLS runs visit 49 to 112 channels, with a median of 68.5.
    assert protocol.per_run(runs).loc[10].visited.median() == pytest.approx(68.5, abs=10)


def test_bundled_oil_never_passes_for_moisture():
    corn = protocol.split_corn("oil", "m5")
    frog = RandomFrog(n_iter=200, random_state=0).fit(corn.X, corn.y)
    judged = verdicts(corn, "m5", protocol.short_runs(corn, 3, 0), frog, None)
    assert {key for key in judged if judged[key] != "not run"} == {"few_visited", "sixty_too_many"}


def test_unvisited_channels_in_the_top_60_all_lie_at_the_start():
    runs = protocol.short_runs(protocol.split_corn("oil", "m5"), 10, 0)
    assert runs.channel[~runs.visited].max() < 60 <= runs.channel.max()


def test_contest_on_oil():
    table = protocol.contest({"CARS": CARS()}, ["oil"], "m5").set_index("method")
    assert table.RMSEP["full spectrum, 10 components"] == pytest.approx(0.072780265144)
    assert table.RMSEP["full spectrum, tuned"] < table.RMSEP["full spectrum, 10 components"]
    assert table.channels["CARS"] < 700
