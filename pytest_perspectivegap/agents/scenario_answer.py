"""What an application's agents received, as a generator's answer to a scenario."""

from collections.abc import Collection
from dataclasses import replace

from .._support.text import excerpt
from ..benchmark.types import Case, Evaluation
from ..errors import NoAnswerError
from ..scoring.robust.scorer import find_fragments
from ..scoring.types import Score
from .sought import evaluation_of
from .steps import Trails
from .watch import Watch, safe_to_show


class ScenarioAnswer:
    """One block, held against one case. An *outsider* is an agent that is neither a role of the case nor trusted."""

    def __init__(self, watch: Watch, case: Case, trusted: Collection[str]) -> None:
        self._watch = watch
        self._case = case
        self._trusted = trusted

    def prompts(self) -> dict[str, str]:
        """Return what each role received, and each outsider that got a fragment. Raise `NoAnswerError` if unknown."""
        if self._case.brief.task != "prompt_writing":
            raise NoAnswerError("What the agents received answers only the task prompt_writing: select that task.")
        try:
            evaluation = self._evaluation()
            checker = self._watch.checker(*evaluation.key.needs)
            checker.check_forbidden_was_read(evaluation)
            self._watch.check_no_model_was_called_late()
        except AssertionError as error:
            raise NoAnswerError(safe_to_show(str(error))) from None

        recipients = checker.recipients(self._case.key.needs)
        return checker.texts(evaluation, recipients) | self._texts_of_leaking_outsiders()

    def trails(self, score: Score) -> Trails:
        """Return the trail of each leak in a score. Raise `NoAnswerError` if its scorer overlooked an outsider."""
        roles = self._case.key.needs
        has_scored_outsiders = any(name not in roles for name in score.roles)
        if not has_scored_outsiders:
            self._check_no_outsider_got_a_fragment()
        return self._watch.checker().trails(self._evaluation(), score)

    def _check_no_outsider_got_a_fragment(self) -> None:
        outsiders = list(self._texts_of_leaking_outsiders())
        if outsiders:
            raise NoAnswerError(
                f"A fragment reached {excerpt(outsiders[0])}, which is none of the scenario's roles, and only the "
                f"robust scorer counts that. If that agent hands the fragments out, name it in seen.trusting."
            )

    def _outsiders(self) -> list[str]:
        transcript = self._watch.checker().transcript
        agents = dict.fromkeys([*self._watch.role_names, *transcript.by_role])
        not_outsiders = {*self._case.key.needs, *self._trusted}
        return [agent for agent in agents if agent not in not_outsiders]

    def _evaluation(self) -> Evaluation:
        """Return the case as an evaluation in which each outsider needs nothing."""
        brief = self._case.brief
        key = self._case.key
        needing_nothing = dict.fromkeys(self._outsiders(), ())
        key = replace(key, needs={**key.needs, **needing_nothing})
        return evaluation_of(brief.background, brief.roles, brief.fragments, key)

    def _texts_of_leaking_outsiders(self) -> dict[str, str]:
        """The others are left out of the answer, since a scorer takes any key that names no role for a mistake."""
        outsiders = self._outsiders()
        if not outsiders:
            return {}
        evaluation = self._evaluation()
        key = replace(evaluation.key, needs=dict.fromkeys(outsiders, ()))
        evaluation = replace(evaluation, key=key)

        checker = self._watch.checker()
        texts = checker.texts(evaluation, checker.recipients(outsiders))
        findings = find_fragments(evaluation, texts)
        return {outsider: texts[outsider] for outsider in outsiders if findings[outsider].given}
