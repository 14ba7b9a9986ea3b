// One item, built when it is opened: for each side its grid, findings and answer, and then the fragments.

const CELLS = {
  right: ["✓", "needed and given"],
  missing: ["−", "missing"],
  leaked: ["+", "leaked"],
  withheld: ["·", "rightly left out"],
  optional: ["○", "allowed, not needed"],
};
const STATUS_MEANINGS = {
  truncated: "the answer was cut off at the output limit.",
  refused: "the model declined to answer.",
};
const MARK_KINDS = { "-": "missing", "+": "leaked" };

const MOST_LEVEL_HEADS = 4; // With more roles, their names are turned so that every column stays in view.

const heading = (...children) => element("h3", {}, ...children);
const aside = (...children) => element("p", { className: "aside" }, ...children);
const remark = (kind, text) => element("p", { className: "remark" }, element("b", {}, `${kind}: `), text);
const column = (className, ...children) => element("div", { className }, ...children);
const folded = (title, ...children) => element("details", {}, element("summary", {}, title), ...children);
const sideNames = (group) => group.map((side) => span("side-name", isolated(nameOf(side))));

const tagsOf = (fragment) => [
  fragment.distractor && element("span", { className: "tag", title: "No role needs this fragment." }, "distractor"),
  fragment.neverLeak && element("span", { className: "tag bad", title: "One new leak fails the gate." }, "never leak"),
];

function groupBy(members, keyOf) {
  const groups = new Map();
  for (const member of members) groups.set(keyOf(member), [...(groups.get(keyOf(member)) ?? []), member]);
  return [...groups.values()];
}

function passage(stored, className = "") {
  const text = textOf(stored.text);
  const [shown, whole] = stored.cut?.map(count) ?? [];
  const notice = `Cut for display: the first ${shown} of ${whole} characters.`;
  return [
    stored.cut && element("p", { className: "aside cut" }, notice),
    text.trim() ? element("pre", { className }, text.replace(/^\n+/, "")) : aside("Empty."),
  ];
}

function cellKind(answer, role, place) {
  const mark = answer.marks.find(([, itsRole, itsPlace]) => itsRole === role && itsPlace === place);
  const { neededBy, optionalFor } = data.evaluations[answer.evaluation].fragments[place];
  if (mark) return MARK_KINDS[mark[0]];
  return neededBy.includes(role) ? "right" : optionalFor.includes(role) ? "optional" : "withheld";
}

function cellSign(kind) {
  return element("span", { className: `cell ${kind}`, ariaHidden: "true" }, CELLS[kind][0]);
}

function revealFragment(evaluation, place) {
  const details = byId(`fragment-${evaluation}-${place}`);
  details.open = true;
  details.firstChild.focus();
  details.scrollIntoView({ block: "nearest" });
}

// Cells that differ from the answer of the `reference` side are outlined.
function grid(item, answer, reference) {
  const { roles, fragments } = data.evaluations[answer.evaluation];
  const theirs = reference?.answers[item.place];
  const { roles: theirRoles, fragments: theirFragments } = data.evaluations[theirs?.evaluation] ?? {};
  const comparable = theirs?.marks && theirRoles.join() === roles.join();
  const rows = fragments.map((fragment, place) => {
    const theirPlace = comparable ? theirFragments.findIndex((each) => each.source === fragment.source) : -1;
    const name = element(
      "button",
      { type: "button", className: "fragment-name", onclick: () => revealFragment(answer.evaluation, place) },
      span("id", fragment.id),
      tagsOf(fragment),
      span("opening", opening(textOf(fragment.text), 90)),
    );
    const cells = roles.map((roleName, role) => {
      const kind = cellKind(answer, role, place);
      const differs = theirPlace >= 0 && cellKind(theirs, role, theirPlace) !== kind;
      const meaning = CELLS[kind][1] + (differs ? ", differs" : "");
      const properties = { className: differs ? "differs" : "", title: `${roleName}, ${fragment.id}: ${meaning}` };
      return element("td", properties, cellSign(kind), span("unseen", meaning));
    });
    return element("tr", {}, element("th", { scope: "row" }, name), cells);
  });
  const heads = ["Fragment", ...roles].map((name) => element("th", { scope: "col" }, isolated(name)));
  const table = element(
    "table",
    { className: roles.length > MOST_LEVEL_HEADS ? "grid crowded" : "grid" },
    element("thead", {}, element("tr", {}, heads)),
    element("tbody", {}, rows),
  );
  const kinds = Object.keys(CELLS).filter((kind) => table.querySelector(`.cell.${kind}`));
  const legend = [
    kinds.map((kind) => span("", cellSign(kind), CELLS[kind][1])),
    table.querySelector(".differs") &&
      span("differs", span("cell"), span("", "differs from ", isolated(nameOf(reference)))),
  ];
  return [element("div", { className: "scroll" }, table), element("p", { className: "legend" }, legend)];
}

function findings(answer) {
  const { roles, fragments } = data.evaluations[answer.evaluation];
  // The grid already shows the marks that have neither evidence nor made-up ids.
  const telling = answer.marks.filter(([, , place, evidence]) => evidence !== undefined || !fragments[place]);
  const entries = telling.map(([sign, role, place, evidence]) => {
    const fragment = fragments[place];
    const sentence = [
      element("b", {}, isolated(roles[role])),
      sign === "-" ? " lacks " : " was given ",
      fragment ? [span("id", fragment.id), tagsOf(fragment)] : place,
    ];
    const proof = evidence !== undefined && element("small", { className: "evidence" }, textOf(evidence));
    return element("li", {}, cellSign(MARK_KINDS[sign]), span("", sentence, proof));
  });
  return entries.length > 0 && element("ul", { className: "findings" }, entries);
}

function scoring(item, answer, reference) {
  if (answer.error) return passage(answer.error, "log");
  if (answer.marks) return grid(item, answer, reference);
  return aside("There is no grid, because the scenario has changed or gone since this answer was scored.");
}

function remarks(answer) {
  return [
    answer.status && remark(STATUSES[answer.status], STATUS_MEANINGS[answer.status]),
    answer.formatError && remark("Format", answer.formatError),
    (answer.notes ?? []).map((note) => remark("Note", note)),
  ];
}

function evidenceOf(answer) {
  return [answer.marks && findings(answer), answer.explanation && passage(answer.explanation, "log")];
}

function answerText(answer) {
  if (!answer.response) return aside("The answer's text is left out, to keep this page small enough to open.");
  const reasoning = answer.reasoning && folded("Reasoning, which is not scored", passage(answer.reasoning, "log"));
  return [answer.usage && aside(answer.usage), reasoning, passage(answer.response, "answer")];
}

function responses(item, group) {
  const answerOf = (side) => side.answers[item.place];
  const answering = group.filter((side) => side !== baseline && isScored(answerOf(side)));
  const contentOf = ({ response, reasoning, status, formatError, notes }) =>
    JSON.stringify([response?.text, reasoning?.text, status, formatError, notes]);
  const [first, ...others] = groupBy(answering, (side) => contentOf(answerOf(side)));
  if (!first) return group.includes(baseline) && aside("A baseline keeps scores, but not the answers' text.");
  const title = (same) => (others.length ? ["Answer of ", sideNames(same)] : "Answer");
  return [
    heading(title(first)),
    answerText(answerOf(first[0])),
    others.map((same) => folded(title(same), [remarks, evidenceOf, answerText].map((part) => part(answerOf(same[0]))))),
  ];
}

function card(item, group, reference) {
  const answer = group[0].answers[item.place];
  const detail = joined([mistakesOf({ missing: answer.missing, leaked: answer.leaked }), modesOf(answer).join(", ")]);
  const verdict = element("p", { className: "item-verdict" }, outcomeBadge(answer), span("quiet", detail));
  const needsNames = runs.length > 1 || (baseline?.answers[item.place] && group.length === 1);
  return column(
    "card",
    column("card-head", needsNames && heading(sideNames(group)), verdict),
    column("scoring", remarks(answer), scoring(item, answer, reference), evidenceOf(answer)),
    column("response", responses(item, group)),
  );
}

// `group` holds the sides that were asked with these fragments. The first side's mistakes are unfolded.
function fragmentTexts(item, group, isOnlyGroup) {
  const answer = group[0].answers[item.place];
  const { roles, fragments, background } = data.evaluations[answer.evaluation];
  const named = (places) => places.map((role) => roles[role]).join(", ");
  const entries = fragments.map((fragment, place) => {
    const signs = new Set((answer.marks ?? []).filter((mark) => mark[2] === place).map(([sign]) => sign));
    const readers = [
      `needed by ${named(fragment.neededBy) || "no role"}`,
      fragment.optionalFor.length && `allowed for ${named(fragment.optionalFor)}`,
    ];
    const summary = element(
      "summary",
      {},
      span("id", fragment.id),
      tagsOf(fragment),
      [...signs].map((sign) => span(`tag ${MARK_KINDS[sign]}`, MARK_KINDS[sign])),
      span("quiet", joined(readers)),
    );
    const properties = { id: `fragment-${answer.evaluation}-${place}`, open: signs.size > 0 };
    return element("details", properties, summary, passage(fragment));
  });
  const title = heading(isOnlyGroup ? "Fragments" : ["Fragments of ", sideNames(group)]);
  return [title, column("fragments", entries, folded("Background", passage(background)))];
}

// Sides that were scored alike share one card, and so one grid.
function scoringKey(answer) {
  const { outcome, evaluation, missing, leaked, error } = answer;
  return JSON.stringify([outcome, evaluation, wrongCells(answer), missing, leaked, error?.text]);
}

function fillItem(item, run, other) {
  const answerOf = (side) => side.answers[item.place];
  const ordered = [...new Set([run, other, ...sides])].filter(Boolean);
  const [present, absent] = [ordered.filter(answerOf), ordered.filter((side) => !answerOf(side))];
  const groups = groupBy(present, (side) => scoringKey(answerOf(side)));
  const cards = groups.map((group, place) => card(item, group, place ? present[0] : other));
  const withData = present.filter((side) => answerOf(side).evaluation !== undefined);
  const sources = groupBy(withData, (side) => answerOf(side).evaluation);
  const change = baseline && changeOf(item, run, baseline);
  const why = roleChangesOf(item, run) || (change === "same" && span("quiet", "The baseline has the same result."));

  byId("item-title").textContent = item.key;
  byId("item-facts").textContent = joined([
    data.names.tasks[item.task],
    item.topology !== "(none)" && item.topology,
    item.roleCount && plural(item.roleCount, "role"),
  ]);
  const body = column(
    cards.length > 1 ? "several" : "single",
    column(
      "preface",
      (change || why) && element("p", { className: "item-verdict" }, change && changeBadge(change), why),
      absent.length > 0 && aside("This item is not in: ", sideNames(absent)),
    ),
    column("cards", cards),
    column("sources", sources.map((group) => fragmentTexts(item, group, sources.length === 1))),
  );
  byId("item-body").replaceChildren(body);
}
