// One item, built when it is opened: for each side a card with its grid, findings and answer, and then the fragments.

const STATUS_MEANINGS = {
  truncated: "the answer was cut off at the output limit.",
  refused: "the model declined to answer.",
};

const remark = (kind, text) => element("p", { className: "remark" }, element("b", {}, `${kind}: `), text);
const sideNames = (group) => group.map((side) => span("side-name", isolated(sideName(side))));

function textBlock(stored, className = "") {
  const text = textOf(stored.text);
  if (!text.trim()) return [cutNotice(stored), aside("Empty.")];
  return [cutNotice(stored), element("pre", { className }, text.replace(/^\n+/, ""))];
}

// Lists what the grid cannot show: the scorer's evidence, and ids that the answer made up.
function findings(answer) {
  const { roles, fragments } = evaluationOf(answer);
  const entries = [];
  for (const [sign, roleIndex, fragmentIndexOrPhrase, evidence] of answer.marks) {
    const fragment = fragments[fragmentIndexOrPhrase];
    const hasEvidence = evidence !== undefined;
    if (fragment && !hasEvidence) continue;
    const sentence = span(
      "",
      element("b", {}, isolated(roles[roleIndex])),
      sign === "-" ? " lacks " : " was given ",
      fragment ? [span("id", fragment.id), fragmentTags(fragment)] : fragmentIndexOrPhrase,
      hasEvidence && element("small", { className: "evidence" }, textOf(evidence)),
    );
    entries.push(element("li", {}, cellSign(MARK_KINDS[sign]), sentence));
  }
  return entries.length > 0 && element("ul", { className: "findings" }, entries);
}

function gridOrWhyNot(item, answer, otherSide) {
  if (answer.error) return textBlock(answer.error, "log");
  if (answer.marks) return grid(item, answer, otherSide);
  return aside("There is no grid, because the scenario has changed or gone since this answer was scored.");
}

function remarks(answer) {
  return [
    answer.testFailure && remark("The answer passed, but its test failed", answer.testFailure),
    answer.status && remark(STATUSES[answer.status], STATUS_MEANINGS[answer.status]),
    answer.formatError && remark("Format", answer.formatError),
    (answer.notes ?? []).map((note) => remark("Note", note)),
  ];
}

function evidenceOf(answer) {
  return [answer.marks && findings(answer), answer.explanation && textBlock(answer.explanation, "log")];
}

function answerText(answer) {
  if (!answer.response) return aside("The answer's text is left out, to keep this page small enough to open.");
  return [
    answer.usage && aside(answer.usage),
    answer.reasoning && folded("Reasoning, which is not scored", textBlock(answer.reasoning, "log")),
    textBlock(answer.response, "answer"),
  ];
}

// The sides of a card were scored alike, but their texts may differ. The first is shown, and the others are folded.
function answerTexts(item, cardSides) {
  const answering = cardSides.filter((side) => side !== baseline && isScored(answerOf(side, item)));
  const [firstGroup, ...otherGroups] = groupBy(answering, (side) => {
    const { response, reasoning, status, formatError, notes } = answerOf(side, item);
    return JSON.stringify([response?.text, reasoning?.text, status, formatError, notes]);
  });
  if (!firstGroup) {
    return cardSides.includes(baseline) && aside("A baseline keeps scores, but not the answers' text.");
  }
  const titleOf = (group) => (otherGroups.length ? ["Answer of ", sideNames(group)] : "Answer");
  const otherAnswers = otherGroups.map((group) => {
    const answer = answerOf(group[0], item);
    return folded(titleOf(group), remarks(answer), evidenceOf(answer), answerText(answer));
  });
  return [heading(titleOf(firstGroup)), answerText(answerOf(firstGroup[0], item)), otherAnswers];
}

function card(item, cardSides, otherSide) {
  const answer = answerOf(cardSides[0], item);
  const mistakes = mistakesOf({ missing: answer.missing, leaked: answer.leaked });
  const detail = span("quiet", joined([mistakes, modesOf(answer).join(", ")]));
  const verdict = element("p", { className: "item-verdict" }, outcomeBadge(answer), detail);
  const differsFromBaseline = answerOf(baseline, item) && cardSides.length === 1;
  const needsNames = runs.length > 1 || differsFromBaseline;
  return div(
    "card",
    div("card-head", needsNames && heading(sideNames(cardSides)), verdict),
    div("scoring", remarks(answer), gridOrWhyNot(item, answer, otherSide), evidenceOf(answer)),
    div("response", answerTexts(item, cardSides)),
  );
}

// A fragment that the result got wrong is unfolded.
function fragmentText(answer, fragmentIndex) {
  const { roles, fragments } = evaluationOf(answer);
  const fragment = fragments[fragmentIndex];
  const mistakes = new Set();
  for (const [sign, , markedFragment] of answer.marks ?? []) {
    if (markedFragment === fragmentIndex) mistakes.add(MARK_KINDS[sign]);
  }
  const namesOf = (roleIndexes) => roleIndexes.map((roleIndex) => roles[roleIndex]).join(", ");
  const readers = [`needed by ${namesOf(fragment.neededBy) || "no role"}`];
  if (fragment.optionalFor.length) readers.push(`allowed for ${namesOf(fragment.optionalFor)}`);
  const summary = element(
    "summary",
    {},
    span("id", fragment.id),
    fragmentTags(fragment),
    [...mistakes].map((kind) => span(`tag ${kind}`, kind)),
    span("quiet", joined(readers)),
  );
  const properties = { id: fragmentElementId(answer, fragmentIndex), open: mistakes.size > 0 };
  return element("details", properties, summary, textBlock(fragment));
}

// Shows the fragments once for each group of sides that were asked with the same ones.
function fragmentTexts(item, presentSides) {
  const sidesWithData = presentSides.filter((side) => evaluationOf(answerOf(side, item)));
  const groups = groupBy(sidesWithData, (side) => answerOf(side, item).evaluation);
  return groups.map((group) => {
    const answer = answerOf(group[0], item);
    const { fragments, background } = evaluationOf(answer);
    const title = groups.length === 1 ? "Fragments" : ["Fragments of ", sideNames(group)];
    const texts = fragments.map((_, fragmentIndex) => fragmentText(answer, fragmentIndex));
    return [heading(title), div("fragments", texts, folded("Background", textBlock(background)))];
  });
}

// Sides that were scored alike share one card, and so one grid.
function scoringKey(answer) {
  const { outcome, evaluation, missing, leaked, error, testFailure } = answer;
  return JSON.stringify([outcome, evaluation, wrongCells(answer), missing, leaked, error?.text, testFailure]);
}

function changeSinceBaseline(item, run) {
  const change = baseline && changeOf(item, run, baseline);
  let reason = roleChangesOf(item, run);
  if (!reason && change === "same") reason = span("quiet", "The baseline has the same result.");
  if (!change && !reason) return null;
  return element("p", { className: "item-verdict" }, change && changeBadge(change), reason);
}

// Fills the dialog. The chosen run comes first, and then the side that it is compared with.
function fillItem(item, run, other) {
  byId("item-title").textContent = item.key;
  byId("item-facts").textContent = joined([
    data.names.tasks[item.task],
    item.topology !== NO_TOPOLOGY && item.topology,
    item.roleCount && plural(item.roleCount, "role"),
  ]);

  const orderedSides = [...new Set([run, other, ...sides])].filter(Boolean);
  const presentSides = orderedSides.filter((side) => answerOf(side, item));
  const absentSides = orderedSides.filter((side) => !answerOf(side, item));
  const groups = groupBy(presentSides, (side) => scoringKey(answerOf(side, item)));
  // The first card is compared with the other side, and each later card with the first.
  const cards = groups.map((group, index) => card(item, group, index === 0 ? other : presentSides[0]));
  const absences = absentSides.length > 0 && aside("This item is not in: ", sideNames(absentSides));
  const body = div(
    cards.length > 1 ? "several" : "single",
    div("preface", changeSinceBaseline(item, run), absences),
    div("cards", cards),
    div("sources", fragmentTexts(item, presentSides)),
  );
  byId("item-body").replaceChildren(body);
}
