import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest

from daastar.metrics.formats import as_csv, as_json, as_latex, as_markdown, show
from daastar.metrics.table import tabulate


def scores(*values):
    return {"SPR": np.array(values, float), "CD": np.full(len(values), np.nan)}


FAMILIES = {
    "small": [scores(100), scores(100), scores(0)],
    "large": [scores(0, 0, 0), scores(100, 100, 100), scores(100, 100, 0)],
}
METHODS = ["astar", "learned", "learned"]


def test_seeds_give_a_mean_and_a_spread():
    content = json.loads(as_json(tabulate(METHODS, FAMILIES)))
    astar, learned = content["rows"]
    assert (astar["method"], astar["SPR"], astar["std"]["SPR"], astar["CD"]) == ("astar", 25, None, None)
    assert (learned["seeds"], learned["SPR"], learned["std"]["SPR"]) == (2, 75, pytest.approx(25 * 2**0.5))
    assert content["problems"] == 4 and content["families"]["small"][1]["SPR"] == 50


def test_folds_count_alike_whatever_their_size():
    assert tabulate(METHODS, FAMILIES, pooled=False).rows[0].mean["SPR"] == 50


def test_the_papers_figure_stands_beside_ours():
    table = replace(tabulate(METHODS, FAMILIES), paper={"learned": {"SPR": 95.6}})
    assert "| learned (2 seeds) | 75.00 ± 35.36 (95.60) | - |" in as_markdown(table)
    assert r"learned (2 seeds) & 75.00 $\pm$ 35.36 (95.60) & - &" in as_latex(table)


def test_names_stay_text(capsys):
    name = "=cmd|'x' [red]a_b & 5% \\input{f}\n<b>"
    table = tabulate([name], {"@family": [scores(1)]})
    row = list(csv.reader(io.StringIO(as_csv(table))))[2]
    assert row[:2] == ["'@family", f"'{name}"]
    assert r"=cmd\textbar{}'x' {[}red]a\_b \& 5\% \textbackslash{}input\{f\} \textless{}b" in as_latex(table)
    assert r"| =cmd\|'x' \[red\]a\_b \& 5% \\input{f} \<b\> | 1.00 |" in as_markdown(table)
    show(table)
    assert "[red]a_b" in capsys.readouterr().out
