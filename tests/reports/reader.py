"""Runs a report's notebook in this process, and reads its sentences against its tables."""

import re
from dataclasses import dataclass, field
from io import StringIO
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from fslib.workbook.catalog import find

NUMBER = r"(-?\d[\d,]*(?:\.\d+)?(?:e[+-]?\d+)?)"


@dataclass
class Page:
    texts: list = field(default_factory=list)
    tables: dict = field(default_factory=dict)
    metrics: dict = field(default_factory=dict)
    names: dict = field(default_factory=dict)  # the notebook's variables

    @property
    def first_screen(self):
        """Everything between the first two headings."""
        second = next(k for k, text in enumerate(self.texts) if k and "\n" in text)
        return " ".join(self.texts[1:second])

    def add(self, bundle, raw, metadata):
        if "text/html" in bundle:
            self.texts.append(bundle["text/plain"])
        results = metadata.get("fslib", {})
        self.metrics |= results.get("metrics", {})
        for name, text in results.get("tables", {}).items():
            self.tables[name] = pd.read_csv(StringIO(text), index_col=0, converters={0: str})


def run(name, data, **parameters):
    page = Page()
    with (
        mock.patch("fslib.display.outputs.display", page.add),
        mock.patch("fslib.display.style.display", page.add),
        mock.patch("fslib.display.style._picture", lambda canvas: ("image/png", "")),
    ):
        for cell in find(name).document["cells"]:
            if cell["cell_type"] == "code":
                lines = "".join(cell["source"]).splitlines()
                own = [x for x in lines if not x.startswith(("check_parameters(", "save_report("))]
                exec("\n".join(own), page.names)
                if "parameters" in cell["metadata"].get("tags", ()):
                    page.names |= {"data": data, **parameters}
    check(page)
    return page


def agrees(shown, value, slack=0.0):
    """Whether a number in a sentence is this value, to the digits that it shows."""
    digits, _, power = shown.replace(",", "").partition("e")
    last = 10.0 ** (int(power or 0) - len(digits.partition(".")[2]))
    return float(shown.replace(",", "")) == pytest.approx(value, rel=slack, abs=0.501 * last)


def check(page):
    """Assert that each number and comparison on the first screen is borne out by the tables."""
    text, tables = page.first_screen, page.tables
    assert text.index("What to do next") < 450
    assert not ("groups=" in text and page.names["groups"])
    if "predictions" in tables:
        _check_verdict(text, tables["errors"].iloc[:, 0], page.metrics["recommended"])
    if "suspects" in tables:
        _check_suspects(text, tables["suspects"], tables["all_rows"])
    if "selection" in tables:
        _check_selection(text, tables["selection"])
    pattern = rf"For “([^”]*)”, the (?:fitted value|odds of “[^”]*”) (?:is|are) {NUMBER} (\w+)"
    for name, size, how, *places in re.findall(
        rf"{pattern}.*? at (.+?) (?:than|as) at (.+?)\. ", text
    ):
        high, low = (_effect(tables["curves"].loc[[name]], place) for place in places)
        assert agrees(size, high - low if how == "higher" else np.exp(high - low), 0.15), text


def _effect(curve, place):
    curve = curve.dropna(subset="value")
    if place.startswith("“"):
        return curve["effect"][curve["value"].astype(str) == place.strip("“”")].item()
    return np.interp(float(place.replace(",", "")), curve["value"].astype(float), curve["effect"])


def _check_verdict(text, errors, recommended):
    found = re.search(
        rf"The predictions are by (.+?)[.,] .*its {errors.name} is {NUMBER}\. ?", text
    )
    assert found[1] == recommended and agrees(found[2], errors[recommended]), text
    by_name = errors.rename(str.lower)
    for rival, shown, standing in re.findall(
        rf"(.+?) gets {NUMBER}: (.+?)\. ?", text[found.end() :]
    ):
        error = by_name[rival.removeprefix("Guessing ").lower()]
        assert agrees(shown, error), text
        side = "clearly worse" if error > errors[recommended] else "clearly better"
        assert standing in (side, "no clear difference"), text


def _check_suspects(text, suspects, rows):
    assert sorted(suspects.index) == sorted(rows.index[rows["suspect"]])
    listed = re.search(rf"Of the {NUMBER} values of .*?, {NUMBER} looks? wrong", text)
    assert agrees(listed[2], len(suspects)) if listed else suspects.empty, text
    named = re.findall(rf" is {NUMBER} where {NUMBER}(?: to {NUMBER})? is expected", text)
    for (value, lower, upper), (_, row) in zip(named, suspects.head(2).iterrows(), strict=True):
        assert agrees(value, row["measured"]) and agrees(lower, row["lower"]), text
        assert agrees(upper or lower, row["upper"]), text


def _check_selection(text, selection):
    kept = selection[selection["selected"]]
    if found := re.search(
        rf"(?:has|keeps) {NUMBER} of {NUMBER} (?:column|input)[^:.]*: (.*)", text
    ):
        assert agrees(found[1], len(kept)) and agrees(found[2], len(selection)), text
        assert found[3].startswith(kept.index[0]), text
    if found := re.search(rf"{NUMBER} of {NUMBER} columns carry", text):
        assert agrees(found[2], len(selection)) and agrees(found[1], selection["linked"].sum()), (
            text
        )
    shaky = kept.index[kept["stability"] < 0.8]
    if "At least 80% of the subsamples" in text:
        assert shaky.empty, text
    if found := re.search("under 80% of the subsamples agree: (.*)", text):
        assert found[1].startswith(shaky[0]), text
    if "No column has an effect" in text:
        assert kept.empty, text
