import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from fslib import TargetAudit, read_table, reports
from fslib.data import TableError
from fslib.reports import robust_regression as report


def samples(n_rows=90):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 3)), columns=list("abe"))
    return frame.eval("y = 20 + 3 * a + b + 0.3 * e").drop(columns="e")


def findings(frame, cutoff=None):
    table = read_table(frame, "y")
    model = make_pipeline(reports.as_numbers(), TargetAudit(cutoff=cutoff))
    audit = report.audit_table(table, model)
    models = {"TargetAudit": model} | reports.plain_baselines(table, reports.MAE)
    result = reports.evaluate(table, models, reports.MAE, 0, wrong=audit.suspects_, n_deals=1)
    return report.findings(audit, result)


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
    assert rows["predicted"].equals(predictions["predicted"])
    assert suspects["predicted"].equals(predictions["predicted"][suspects.index])
    np.testing.assert_allclose(suspects["predicted"], true[suspects.index], atol=1)
    best = json.loads((tmp_path / "out" / "results.json").read_bytes())["metrics"]["recommended"]
    misses = (rows["measured"] - rows["predicted"]).abs()
    assert errors.loc[best].iloc[[0, -1]].tolist() == pytest.approx(
        [misses[~rows["suspect"]].mean(), misses.mean()]
    )
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert page.index("Check first: id &lt;s20&gt;") < page.index("What would go unseen")


def test_planted_bad_targets_lead_the_suspects():
    frame = samples().eval("y = y + 3 * a ** 2")
    frame.loc[[20, 70], "y"] = 1e12, -15
    found = findings(frame)
    assert found.suspects.index[:2].tolist() == [21, 71]
    assert found.result.outcome() == "beats"


def test_the_list_is_the_estimators_whatever_another_model_predicts():
    frame = samples()
    frame.loc[[20, 70], "y"] += 30
    found = findings(frame)
    found.result.held_out[found.result.recommended][0][20] += 30
    suspects = report.findings(found.audit, found.result).suspects
    assert sorted(suspects.index) == [21, 71]
    assert (suspects["measured"] > suspects["upper"]).all()


def test_an_audit_that_could_see_little_says_so_first(capsys):
    report.show_answer(findings(samples().assign(y=np.random.default_rng(1).normal(size=90))))
    text = capsys.readouterr().out
    assert text.index("Even a large error") < text.index("None of the 90 values is listed")
    assert "looks wrong" not in text


def test_a_cutoff_decides_the_list(capsys):
    found = findings(samples(), cutoff=2)
    assert len(found.suspects) == (found.rows["distance"] > 2).sum() > 0
    report.show_suspects(found)
    assert "exceeds the cutoff of 2" in capsys.readouterr().out
    with pytest.raises(TableError, match="cutoff must be at least 1, or 0"):
        findings(samples(), cutoff=0.5)


@pytest.mark.parametrize(
    ("shift", "said", "unsaid"),
    [
        (0, "None of the 90 values", "Even a large"),
        (15, "18 of the suspects are off alike", "None of"),
    ],
)
def test_many_suspects_on_one_side_may_be_a_real_group(capsys, shift, said, unsaid):
    frame = samples()
    frame.loc[::5, "y"] += shift
    report.show_answer(findings(frame))
    text = capsys.readouterr().out
    assert said in text
    assert unsaid not in text
