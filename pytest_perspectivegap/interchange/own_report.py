"""Reading the answers in our own JSON report."""

import re
from dataclasses import dataclass
from typing import Any

from .._support.validation import adapter
from ..errors import InputError
from ..reports import json_report
from ..results import Result
from ..secrets.redactor import REDACTOR
from .types import ModelAnswers, NotAnswersError, Prediction, grid_order, route_prefix

NAME = "our JSON report"

# litellm names a model by its provider, and may also name which of the provider's APIs to use.
_ROUTE_PREFIX = re.compile(r"(?:openai|azure)/(?:responses|o_series)/|bedrock/(?:converse|invoke)/|[^/]+/")


@dataclass(frozen=True)
class _Report:
    created: float | None = None


def recognises(document: dict[str, Any]) -> bool:
    """Return whether a JSON document is pytest-json-report's, with or without our section."""
    return json_report.KEY in document or {"exitcode", "summary"} <= document.keys()


def read(report: dict[str, Any]) -> list[ModelAnswers]:
    if json_report.KEY not in report:
        raise NotAnswersError("a pytest report of a run with no PerspectiveGap item")
    run = json_report.read_run(report)
    provenance = run.provenance
    if run.has_items and not run.results and not run.not_run:
        raise InputError("the report holds no answers")
    dates = []
    for result in run.results:
        dates += [call.recorded_at[:10] for call in result.calls]
    route, slash, _ = (provenance.model or "").partition("/")
    # A run may take its items in any order, as with --ff.
    results = sorted(run.results, key=lambda result: (result.test or "", grid_order(result.item)))
    answers = ModelAnswers(
        NAME,
        provenance.model,
        [_prediction(result) for result in results],
        route=route if slash else None,
        route_prefix=route_prefix(provenance.model, _ROUTE_PREFIX),
        date=max(dates, default=None),
        parameters=provenance.parameters,
        custom_endpoint=provenance.custom_endpoint,
        not_run=run.not_run,
        provenance=provenance,
        written_at=adapter(_Report).validate_python(report).created,
        other_calls=run.other_calls,
        skipped=run.skipped,
        lost_costs=run.lost_costs,
        stored_run=run,
    )
    return [answers]


def _prediction(result: Result) -> Prediction:
    item = result.item
    if result.response is None and result.status != "error":
        raise ValueError(f"the 'response' of {result.key} is missing")
    return Prediction(
        result.key,
        item.evaluation_id,
        item.task,
        None if result.status == "error" else result.response,
        result.status,
        result.error and REDACTOR.message(result.error),
        item.repeat,
        generator=result.generator,
        stored=result,
    )
