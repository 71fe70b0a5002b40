import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from fslib import TableError
from tests.reports.reader import run


def samples(n_rows=90):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 3)), columns=list("abe"))
    return frame.eval("y = 20 + 3 * a + b + 0.3 * e").drop(columns="e")


def report(frame, **parameters):
    return run("robust_regression", frame, target="y", **parameters)


def test_the_files_agree_and_the_page_opens_with_the_worst_row(tmp_path):
    frame = samples().set_axis(pd.Index([f"<s{i}>" for i in range(90)], name="id"))
    true = frame["y"].copy()
    frame.loc[["<s20>", "<s70>"], "y"] *= np.array([10, -1])
    frame.to_csv(tmp_path / "a.csv")
    words = ["run", "robust_regression", "data=a.csv", "target=y", "--out", "out"]
    subprocess.run([sys.executable, "-m", "fslib", *words], cwd=tmp_path, check=True)
    suspects, predictions, rows, errors = (
        pd.read_csv(tmp_path / "out" / f"{name}.csv", index_col=0)
        for name in ("suspects", "predictions", "all_rows", "errors")
    )
    assert suspects["likely cause"].to_dict() == {
        "<s20>": "ten times too large",
        "<s70>": "the wrong sign",
    }
    assert suspects["predicted"].equals(predictions["predicted"][suspects.index])
    np.testing.assert_allclose(suspects["expected"], true[suspects.index], atol=1)
    best = json.loads((tmp_path / "out" / "results.json").read_bytes())["metrics"]["recommended"]
    misses = (predictions["measured"] - predictions["predicted"]).abs()
    assert errors.loc[best].iloc[[0, -1]].tolist() == pytest.approx(
        [misses[~rows["suspect"]].mean(), misses.mean()]
    )
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert page.index("Check first: id &lt;s20&gt;") < page.index("What would go unseen")


def test_the_list_is_exactly_the_estimators():
    frame = samples().eval("y = y + 3 * a ** 2")
    frame.loc[[20, 70], "y"] = 1e12, -15
    page = report(frame)
    listed = page.tables["suspects"].index.astype(int) - 1
    assert listed[:2].tolist() == [20, 70]
    assert sorted(listed) == np.flatnonzero(page.names["audit"].suspects_).tolist()
    assert page.metrics["beats_baseline"]


def test_a_cutoff_decides_the_list():
    page = report(samples(), cutoff=2)
    assert len(page.tables["suspects"]) == (page.tables["all_rows"]["distance"] > 2).sum() > 0
    assert "exceeds the cutoff of 2" in " ".join(page.texts)
    with pytest.raises(TableError, match="cutoff must be at least 1, or 0"):
        report(samples(), cutoff=0.5)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda y: y, "None of the 90 values"),
        (lambda y: y + 15 * (y.index % 5 == 0), "real group"),
        (lambda y: np.random.default_rng(1).permutation(y), "Even a large error could go unseen"),
    ],
)
def test_the_first_screen_says_what_the_list_is_worth(change, said):
    assert said in report(samples().assign(y=lambda frame: change(frame["y"]))).first_screen
