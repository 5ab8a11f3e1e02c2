import json

import numpy as np
import pytest

from daastar.metrics.measures import area_similarity, effort_saved, optimality, similarity
from daastar.search.paths import Searched, pad_paths, path_masks


def searched(*paths, shape=(5, 5)):
    padded = pad_paths([np.reshape(path, (-1, 2)) for path in paths])
    return Searched(padded, path_masks(padded, shape))


STRAIGHT = [(2, 0), (2, 1), (2, 2), (2, 3), (2, 4)]
ARCH = [(2, 0), (1, 1), (0, 2), (1, 3), (2, 4)]


@pytest.mark.parametrize("number", range(12))
def test_reference_cases(shared, number):
    case = json.loads((shared / "reference/metric_cases.json").read_text())[number]
    shape = tuple(case["shape"])
    reference = searched(case["reference"], shape=shape).paths
    results = [searched(method["path"], shape=shape) for method in case["methods"]]
    areas = area_similarity([result.paths for result in results], reference, shape)
    for method, result, area in zip(case["methods"], results, areas, strict=True):
        scores = similarity(result, reference) | area
        for name, unit in {"SPR": 100, "PSIM": 100, "ASIM": 100, "CD": 1}.items():
            assert scores[name][0] / unit == pytest.approx(method[name]), name


def test_values_worked_by_hand():
    reference, arch = searched(STRAIGHT).paths, searched(ARCH)
    scores = {name: values[0] for name, values in similarity(arch, reference).items()}
    assert scores == pytest.approx({"SPR": 100, "PSIM": 40, "CD": 6 / 5 + 4 / 5, "Hist": 20, "Unsolved": 0})
    over, under = area_similarity([arch.paths, 4 - arch.paths[:, ::-1]], reference, (5, 5))
    assert over == under == {"ASIM": 50, "Area": 4}


@pytest.mark.parametrize("others", [[], [STRAIGHT]])
def test_an_unsolved_problem_scores_nothing_and_is_counted(others):
    result = searched([], *others)
    reference = searched(STRAIGHT, *others).paths
    everything = Searched(reference, np.ones_like(result.closed))
    scores = similarity(result, reference) | area_similarity([result.paths], reference, (5, 5))[0]
    scores["Ep"] = effort_saved(result, everything)
    assert [scores[name][0] for name in ("SPR", "PSIM", "ASIM", "Ep", "Unsolved")] == [0, 0, 0, 0, 100]
    assert np.isnan(scores["CD"][0]) and np.isnan(scores["Area"][0])


def test_effort_saved_is_never_negative():
    few, many = searched(STRAIGHT), Searched(searched(STRAIGHT).paths, np.ones((1, 5, 5), bool))
    assert (effort_saved(few, many)[0], effort_saved(many, few)[0]) == (80, 0)


def test_optimality_sums_the_true_costs():
    cost = np.ones((3, 5, 5), np.float32)
    cost[:, 2, 2] = 6
    scores = optimality(searched(STRAIGHT, ARCH, []), cost, np.full(3, 5.0))
    np.testing.assert_array_equal(scores["Cost"], [2, 1, np.nan])
    np.testing.assert_array_equal(scores["Optimal"], [0, 100, 0])
