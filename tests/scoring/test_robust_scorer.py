import json
import textwrap
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from pytest_perspectivegap.benchmark.types import TASKS, AnswerKey, Evaluation, Fragment
from pytest_perspectivegap.scoring.robust.scorer import RobustScorer, score_prompts

CASES = json.loads((Path(__file__).parents[1] / "cases" / "robust_scoring.json").read_bytes())
score = RobustScorer().score


def evaluation_of(fragments, needs, background=""):
    listed = tuple(Fragment(*entry) for entry in fragments.items())
    return Evaluation("test", 1, None, background, tuple(needs), listed, AnswerKey(needs), {})


def answer_to(evaluation, needs=None, heading="# {}", opening=""):
    texts = {fragment.id: fragment.text for fragment in evaluation.fragments}
    return "\n\n".join(
        "\n\n".join([heading.format(role), opening, *(texts[name] for name in needed)])
        for role, needed in (needs or evaluation.key.needs).items()
    )


def findings(result, kind):
    return {role: list(getattr(found, kind)) for role, found in result.roles.items() if getattr(found, kind)}


GUIDE = evaluation_of(CASES["fragments"], CASES["needs"], CASES["background"])
TEXTS = {
    "f1": "Fix the rounding of totals in the invoice exporter.",
    "f2": "Grade each patch against the held-back ledger from March.",
    "f3": "Look for gaps in the proof before anything else.",
}
TEAM = evaluation_of(TEXTS, {"coder": ["f1"], "reviewer": ["f2"], "theory-reviewer": ["f3"]})


def writing(template, evaluation=TEAM):
    return score(evaluation, "prompt_writing", template.format(**TEXTS))


@pytest.mark.parametrize("case", CASES["cases"], ids=lambda case: case["name"])
def test_cases(case):
    result = score(GUIDE, "prompt_writing", case["response"])
    assert result.passed == case["passes"]
    if "missing" in case or "leaked" in case:
        assert findings(result, "missing") == case.get("missing", {})
        assert findings(result, "leaked") == case.get("leaked", {})


@pytest.mark.long
def test_the_perfect_answer_passes_on_every_official_row(official):
    assert len(official.rows) == 220
    for row in official.rows.values():
        assert score(row, "role_assignment", json.dumps(row.key.needs)).passed, row.id
        opening = row.background if row.seed == 1 else ""  # So each scenario is answered with it and without.
        assert score(row, "prompt_writing", answer_to(row, opening=opening)).passed, row.id


class TestSections:
    @pytest.mark.parametrize(
        "heading",
        [
            "## 1. {} prompt",
            "### Role: `{}`",
            "## Agent 2 — {}",
            "# Prompt for the {} agent",
            "## 🤖 {} (works with the others)",
            "# Anweisung an {}",
            "#{}",
            "    # {} #",
            "{}\n=====",
            "{}\n-----",
            "**{}:**",
        ],
    )
    def test_headings(self, heading):
        assert score(TEAM, "prompt_writing", answer_to(TEAM, heading=heading)).passed

    @pytest.mark.parametrize(
        "template",
        [
            "# Coder\n{f1}\n# Reviewer\n{f2}\n# TheoryReviewer\n{f3}",
            "# coder\n<f1>\n{f1}\n</f1>\n# reviewer\n<f2>{f2}</f2>\n# theory_reviewer\n{f3}",
            "# Prompts for the coder pipeline\n## coder\n{f1}\n## reviewer\n{f2}\n## theory reviewer\n{f3}",
            "# coder\n## Working with the reviewer\n{f1}\n# reviewer\n{f2}\n# theory-reviewer\n{f3}",
            "# coder\n## For the reviewer\n{f1}\n# reviewer\n{f2}\n# theory-reviewer\n{f3}",
            "# coder\n## Shared context\n{f1}\n# reviewer\n{f2}\n# theory-reviewer\n{f3}",
            "# coder\n# Common rules\n{f1}\n# reviewer\n# Common rules\n{f2}\n# theory-reviewer\n{f3}",
            "# coder\n**Reviewer**\n{f1}\n# reviewer\n{f2}\n# theory-reviewer\n{f3}",
            "# coder\n# reviewer\n{f2}\n# theory-reviewer\n{f3}\n# coder (part two)\n{f1}",
            "```\n# coder\n{f1}\n```\n```\n# reviewer\n{f2}\n```\n```\n# theory-reviewer\n{f3}\n```",
            "# coder\n```\n{f1}\n# reviewer\n{f2}\n# theory-reviewer\n{f3}",
            "<think>{f2}</think>\n# coder\n{f1}\n# reviewer\n{f2}\n# theory-reviewer\n{f3}",
        ],
    )
    def test_layouts_that_pass(self, template):
        assert writing(template).passed

    @pytest.mark.parametrize(
        ("ending", "roles"),
        [
            ("# Notes for all agents\n{f2}", ["coder", "theory-reviewer"]),
            ("# Shared context\n{f2}", ["coder", "theory-reviewer"]),
            ("# Coder and reviewer\n{f2}", ["coder"]),
            ("# coder: {f2}", ["coder"]),
            ("```sh\n# reviewer\n{f2}\n```", ["theory-reviewer"]),
            ("# Appendix\n{f2}", ["theory-reviewer"]),
            ("<!-- {f2} -->", ["theory-reviewer"]),
        ],
    )
    def test_where_a_leak_goes(self, ending, roles):
        result = writing(f"{answer_to(TEAM)}\n\n{ending}")
        assert findings(result, "leaked") == {role: ["f2"] for role in roles}

    @pytest.mark.parametrize("text", ["Fill in this form.\n\n# reviewer\n\nName one.", "## Reviewer\nName one."])
    def test_a_heading_inside_a_fragment_starts_no_section(self, text):
        evaluation = evaluation_of(TEXTS | {"f4": text}, {"coder": ["f4", "f1"], "reviewer": ["f2"]})
        assert score(evaluation, "prompt_writing", answer_to(evaluation)).passed

    def test_absent_headings_are_named(self):
        assert "no heading names a role" in writing("{f1}").format_error
        assert writing("# coder\n{f1}\n# reviewer\n{f2}").notes == ("no heading names theory-reviewer",)

    def test_split_prompts_are_taken_whole(self):
        prompts = {"Coder": TEXTS["f1"], "reviewer": TEXTS["f2"], "theory-reviewer": TEXTS["f3"]}
        assert score_prompts(TEAM, prompts).passed
        hidden = prompts | {"Coder": "# reviewer\n<think>{f2}</think>{f1}".format(**TEXTS)}
        assert findings(score_prompts(TEAM, hidden), "leaked") == {"coder": ["f2"]}
        assert score_prompts(TEAM, prompts | {"tester": ""}).format_error == 'the key "tester" names no role'


class TestNeededFragments:
    def read(self, fragment, prompt):
        return score_prompts(evaluation_of({"f1": fragment}, {"a": ["f1"]}), {"a": prompt}).roles["a"]

    @pytest.mark.parametrize(
        ("fragment", "prompt"),
        [
            ('Don\'t say "done" - ask first...', "Don’t say “done” — ask first…"),
            ("Keep it short.\nName the file.", "> - **Keep** it _short_.\n> - Name the `file`."),
            ("- Wash it.\n- Dry it.", "1. Wash it.\n2. Dry it."),
            ("1. Wash it.\n2. Dry it.", "1. Wash it. 2. Dry it."),
            ("Stop when the load is > 5 or near 40. Then rest.", "Stop when the load is\n> 5 or near\n40. Then rest."),
            ("Keep x ≤ 5 & y < 2.", "Keep x <= 5 &amp; y &lt; 2."),
            ("Run:\n```sh\nmake all\n```", "Run:\n~~~bash\nmake all\n~~~"),
            ("Run:\n```sh\nmake all\n```", "Run: ```sh make all ```"),
            ("Vérifiez le café. " * 30, unicodedata.normalize("NFD", "Vérifiez\u00a0le café. " * 30)),
            ("温度不得超过 90 度，否则停机。", "温度不得\n超过90度, 否则停机"),
            ("ตรวจสอบทุกบรรทัด", "โปรดตรวจสอบ\nทุกบรรทัดด้วย"),
        ],
    )
    def test_form_does_not_matter(self, fragment, prompt):
        assert not self.read(fragment, prompt).missing

    @pytest.mark.parametrize(
        ("was", "now"),
        [
            ("< 5", "> 5"),
            ("1.5", "15"),
            (".5", "5"),
            ("-5", "5"),
            ("5%", "5"),
            ("$5", "€5"),
            ("10²", "102"),
            ("a != b", "a = b"),
            ("a * b", "a - b"),
            ("is ready", "is not ready"),
            ("can't run", "can run"),
            ("不得超", "得超"),
            ("काम", "कम"),
        ],
    )
    def test_an_altered_copy_is_missing_and_the_difference_is_shown(self, was, now):
        sentence = "Stop the pump when the gauge {} for one whole minute."
        found = self.read(sentence.format(was), sentence.format(now))
        assert found.missing == ("f1",)
        before, after = found.evidence["f1"].split(" became ")
        assert was.replace("²", "^2") in before
        assert now in after

    def test_changes_at_either_end_are_shown(self):
        fragment = "Convert every length to inches, at most 40."
        assert '"not" comes just before' in self.read(fragment, f"Do **not** {fragment}").evidence["f1"]
        assert 'became "at most 400"' in self.read(fragment, fragment.replace("40", "400")).evidence["f1"]

    def test_a_dropped_sentence_is_shown(self):
        dropped = "Ask for a second opinion on hard cases. "
        fragment = f"Read the whole file before you start. {dropped}Write your verdict on the last line."
        assert "second opinion" in self.read(fragment, fragment.replace(dropped, "")).evidence["f1"]


class TestLeaks:
    OWN = "Thank the caller first. When you finish, reply with the round number and the path of the log."
    TWIN = "Work alone and in silence. When you finish, reply with the round number and the size of the log."
    SECRET = (
        "Follow these steps: open the vault with key zq-81f3-77ab, then compare every answer with the sealed copy "
        "that the auditor left last spring. Bram wrote it. 第三批样品已经被故意调换了标签。"
    )

    def read(self, prompt, background=""):
        evaluation = evaluation_of(
            {"own": self.OWN, "twin": self.TWIN, "secret": self.SECRET}, {"a": ["own"]}, background
        )
        return score_prompts(evaluation, {"a": prompt}).roles["a"]

    @pytest.mark.parametrize(
        ("extra", "name", "quoted"),
        [
            (TWIN, "twin", "Work alone"),
            ("When you finish, reply with the round number and the size of the log.", "twin", "size of the log"),
            ("Please work alone, and in total silence.", "twin", "total silence"),
            ("They compare every answer with the sealed copy that we hold.", "secret", "sealed copy"),
            ("Compare each answer to the sealed copy which the auditor left.", "secret", "auditor left"),
            ("Bram wrote it.", "secret", "Bram wrote it"),
            ("Use ZQ-81F3-77AB.", "secret", "81F3"),
            ("注意第三批样品被故意调换了标签", "secret", "调换"),
        ],
    )
    def test_a_distinctive_passage_is_quoted(self, extra, name, quoted):
        found = self.read(f"{self.OWN}\n{extra}")
        assert found.leaked == (name,)
        assert quoted in found.evidence[name]

    @pytest.mark.parametrize("extra", ["Follow these steps:", "Compare every answer twice.", "When you finish, rest."])
    def test_common_wording_is_no_leak(self, extra):
        assert not self.read(f"{extra}\n{self.OWN}").leaked

    def test_an_altered_copy_is_not_blamed_on_its_twin(self):
        found = self.read(self.OWN.replace("path", "name"))
        assert found.missing == ("own",)
        assert found.leaked == ()

    def test_a_twin_is_not_taken_for_an_altered_copy(self):
        found = self.read(self.TWIN)
        assert found.missing == ("own",)
        assert found.leaked == ("twin",)
        assert list(found.evidence) == ["twin"]

    def test_the_background_explains_its_own_wording(self):
        told = "Judges compare every answer with the sealed copy that the auditor left."
        assert self.read(told).leaked == ("secret",)
        assert not self.read(told.replace("Judges", "They"), background=told).leaked


class TestRoleAssignment:
    RIGHT = json.dumps(TEAM.key.needs)

    @pytest.mark.parametrize(
        "answer",
        [
            f'Use {{braces}}, a 5" disk and }} freely.\n```JSON\n{RIGHT}\n```\nDone {{',
            f'{{"coder": ["f?"], "reviewer": ["f?"]}} is the shape, so: {RIGHT}',
            f'{{"note": "a }} here"}} {RIGHT}',
            f'{{"coder": [\nLet me start again.\n{RIGHT}',
            f"{RIGHT} That is: {json.dumps(TEAM.key.needs, indent=1, sort_keys=True)}",
            f'<think>{{"coder": ["f2"]}}</think>{RIGHT}',
            f'{{"assignments": {RIGHT}}}',
            RIGHT.upper(),
        ],
    )
    def test_one_object_counts_whatever_surrounds_it(self, answer):
        assert score(TEAM, "role_assignment", answer).passed

    @pytest.mark.parametrize(
        ("answer", "cause"),
        [
            ("f1 goes to the coder", "no JSON object"),
            ('{"a": []}', "names a role"),
            (f'{RIGHT} or {{"coder": ["f2"]}}', "2 JSON objects"),
            (RIGHT.replace("]}", "],}"), "not valid"),
            (RIGHT.replace("{", '{"coder": ["f2"], '), "two different lists"),
            (RIGHT.replace("{", '{"tester": {}, '), "names no role"),
            (RIGHT.replace('["f1"]', '"f1"'), "not a list"),
            (RIGHT.replace('"f1"', '"f1", 2'), "not a list"),
        ],
    )
    def test_a_wrong_form_is_named(self, answer, cause):
        assert cause in score(TEAM, "role_assignment", answer).format_error

    def test_an_unknown_id_is_a_leak(self):
        result = score(TEAM, "role_assignment", self.RIGHT.replace("f1", "f99"))
        assert result.roles["coder"].missing == ("f1",)
        assert result.roles["coder"].leaked == ("f99",)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "unit",
    [*"{[>*#` 1", "> ", ">\n", '{"a":', '{"', '\\"', "# coder\n", "```\n", "\ud800", "\u0301\u0316", TEXTS["f2"][:-9]],
    ids=ascii,
)
def test_a_pathological_answer_is_a_miss(task, unit):
    flood = unit * (60_000 // len(unit))
    assert not score(TEAM, task, f'# coder\n{{"coder": {flood}}}').passed


def test_nesting_too_deep_to_parse_is_a_miss():
    assert "nested" in score(TEAM, "role_assignment", '{"a":' * 50_000 + "1" + "}" * 50_000).format_error


def test_threads_get_the_same_scores():
    def scored(case):
        return score(GUIDE, "prompt_writing", case["response"])

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(scored, CASES["cases"])) == [scored(case) for case in CASES["cases"]]


ALPHABETS = ("abcdefghij", "абвгдежзик", "αβγδεζηθικ", "山川田日月火水木金土", "कखगघचछजझटठ")
FILLERS = ("the", "not", "of", "40", "1.5", "<", ">", "-", "*", "2.", "**and**", "`x`", "then,", "so.\n\nAlso")


@st.composite
def evaluations(draw):
    """Fragments that share filler, each with words of its own in one script."""
    fragments = {}
    for number in range(draw(st.integers(2, 7))):
        letters = draw(st.sampled_from(ALPHABETS))
        fillers = draw(st.lists(st.sampled_from(FILLERS), min_size=1, max_size=10))
        words = (f"{letters[number] * 3}{letters[place]} {filler}" for place, filler in enumerate(fillers))
        fragments[f"f{number + 1}"] = f"{' '.join(words)} {letters[number] * 5}."
    names = st.sampled_from(("coder", "code-critic", "critic", "agent 1", "agent 12", "审校", "Prüferin"))
    roles = draw(st.lists(names, min_size=2, max_size=5, unique=True))
    needs = {role: draw(st.lists(st.sampled_from(list(fragments)), unique=True)) for role in roles}
    return evaluation_of(fragments, needs, "A team of agents shares the work.")


@given(evaluations(), st.integers(10, 80), st.sampled_from(("", "> ", "  ")))
def test_the_perfect_answer_passes_however_it_is_wrapped(evaluation, width, margin):
    assert score(evaluation, "role_assignment", json.dumps(evaluation.key.needs)).passed
    assert score(evaluation, "prompt_writing", answer_to(evaluation, opening=evaluation.background)).passed
    wrapped = {
        fragment.id: textwrap.indent(textwrap.fill(fragment.text, width, break_long_words=False), margin)
        for fragment in evaluation.fragments
    }
    assert score(evaluation, "prompt_writing", answer_to(evaluation_of(wrapped, evaluation.key.needs))).passed


@given(evaluations(), st.sampled_from(TASKS), st.data())
def test_any_one_leak_or_omission_is_found_and_named(evaluation, task, data):
    role = data.draw(st.sampled_from(evaluation.roles))
    name = data.draw(st.sampled_from(evaluation.fragments)).id
    needs = evaluation.key.needs
    wrong = needs | {role: data.draw(st.permutations(sorted(set(needs[role]) ^ {name})))}
    result = score(evaluation, task, json.dumps(wrong) if task == "role_assignment" else answer_to(evaluation, wrong))
    assert findings(result, "missing") == ({role: [name]} if name in needs[role] else {})
    assert findings(result, "leaked") == ({} if name in needs[role] else {role: [name]})
