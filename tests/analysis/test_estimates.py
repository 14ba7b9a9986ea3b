"""Each metric with its interval."""

import pytest
from cli_support import WRITING, evaluations, result

from pytest_perspectivegap.analysis.estimates import estimate_metric
from pytest_perspectivegap.analysis.summary import summarize
from pytest_perspectivegap.results import Provenance, Run
from pytest_perspectivegap.scoring.types import METRICS


@pytest.fixture(scope="module")
def results():
    return [result(evaluation, WRITING, right=number % 3 == 0) for number, evaluation in enumerate(evaluations(6))]


@pytest.mark.parametrize("metric", METRICS)
def test_an_estimate_is_the_summary_s_figure_inside_an_interval(results, metric):
    summary = summarize(Run(Provenance("m", "starter", "digest", "robust"), results))
    estimate = estimate_metric(metric, results)
    low, high = estimate.interval
    assert estimate.value == pytest.approx(summary.tasks[WRITING].metrics[metric])
    assert low <= estimate.value <= high
    assert low < high
    assert estimate.answers == 6


def test_one_scenario_gives_no_interval_and_no_answer_no_estimate(results):
    assert estimate_metric("strict_pass", results[:1]).interval is None
    assert estimate_metric("strict_pass", []) is None
