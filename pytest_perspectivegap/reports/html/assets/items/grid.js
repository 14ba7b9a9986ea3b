// The grid of one result: a row for each fragment, and a column for each role.

const CELLS = {
  right: { sign: "✓", meaning: "needed and given" },
  missing: { sign: "−", meaning: "missing" },
  leaked: { sign: "+", meaning: "leaked" },
  withheld: { sign: "·", meaning: "rightly left out" },
  optional: { sign: "○", meaning: "allowed, not needed" },
};
const MARK_KINDS = { "-": "missing", "+": "leaked" };
const MOST_LEVEL_HEADS = 4; // With more roles, their names are turned so that every column stays in view.

const cellSign = (kind) => element("span", { className: `cell ${kind}`, ariaHidden: "true" }, CELLS[kind].sign);
const fragmentElementId = (answer, fragmentIndex) => `fragment-${answer.evaluation}-${fragmentIndex}`;

function fragmentTags(fragment) {
  const tag = (className, title, name) => element("span", { className, title }, name);
  return [
    fragment.distractor && tag("tag", "No role needs this fragment.", "distractor"),
    fragment.neverLeak && tag("tag bad", "One new leak fails the gate.", "never leak"),
  ];
}

// Returns a key of CELLS.
function cellKind(answer, roleIndex, fragmentIndex) {
  for (const [sign, markedRole, markedFragment] of answer.marks) {
    if (markedRole === roleIndex && markedFragment === fragmentIndex) return MARK_KINDS[sign];
  }
  const fragment = evaluationOf(answer).fragments[fragmentIndex];
  if (fragment.neededBy.includes(roleIndex)) return "right";
  if (fragment.optionalFor.includes(roleIndex)) return "optional";
  return "withheld";
}

function revealFragment(answer, fragmentIndex) {
  const details = byId(fragmentElementId(answer, fragmentIndex));
  details.open = true;
  details.firstChild.focus();
  details.scrollIntoView({ block: "nearest" });
}

// Returns the index that a fragment has in another side's result, or -1 if the two grids cannot be compared.
function indexInOther(fragment, roles, otherAnswer) {
  if (!otherAnswer?.marks) return -1;
  const otherEvaluation = evaluationOf(otherAnswer);
  if (otherEvaluation.roles.join() !== roles.join()) return -1;
  return otherEvaluation.fragments.findIndex((candidate) => candidate.source === fragment.source);
}

function gridRow(answer, fragmentIndex, otherAnswer) {
  const { roles, fragments } = evaluationOf(answer);
  const fragment = fragments[fragmentIndex];
  const otherIndex = indexInOther(fragment, roles, otherAnswer);
  const name = element(
    "button",
    { type: "button", className: "fragment-name", onclick: () => revealFragment(answer, fragmentIndex) },
    span("id", fragment.id),
    fragmentTags(fragment),
    span("opening", opening(textOf(fragment.text), 90)),
  );
  const cells = roles.map((role, roleIndex) => {
    const kind = cellKind(answer, roleIndex, fragmentIndex);
    const differs = otherIndex >= 0 && cellKind(otherAnswer, roleIndex, otherIndex) !== kind;
    const meaning = CELLS[kind].meaning + (differs ? ", differs" : "");
    const properties = { className: differs ? "differs" : "", title: `${role}, ${fragment.id}: ${meaning}` };
    return element("td", properties, cellSign(kind), span("unseen", meaning));
  });
  return element("tr", {}, element("th", { scope: "row" }, name), cells);
}

function gridLegend(table, otherSide) {
  const entries = [];
  for (const [kind, { meaning }] of Object.entries(CELLS)) {
    if (table.querySelector(`.cell.${kind}`)) entries.push(span("", cellSign(kind), meaning));
  }
  if (table.querySelector(".differs")) {
    entries.push(span("differs", span("cell"), span("", "differs from ", isolated(sideName(otherSide)))));
  }
  return element("p", { className: "legend" }, entries);
}

// Cells that differ from the result of `otherSide` are outlined.
function grid(item, answer, otherSide) {
  const { roles, fragments } = evaluationOf(answer);
  const heads = ["Fragment", ...roles].map((name) => element("th", { scope: "col" }, isolated(name)));
  const rows = fragments.map((_, fragmentIndex) => gridRow(answer, fragmentIndex, answerOf(otherSide, item)));
  const table = element(
    "table",
    { className: roles.length > MOST_LEVEL_HEADS ? "grid crowded" : "grid" },
    element("thead", {}, element("tr", {}, heads)),
    element("tbody", {}, rows),
  );
  return [div("scroll", table), gridLegend(table, otherSide)];
}
