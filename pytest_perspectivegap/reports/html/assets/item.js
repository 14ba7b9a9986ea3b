// One item, built when it is opened: its grid, its findings, the answer and the fragments.

const CELLS = {
  right: ["✓", "right"],
  missing: ["−", "missing"],
  leaked: ["+", "leaked"],
  withheld: ["·", "not needed, not given"],
};

const MOST_LEVEL_HEADS = 4; // With more roles, their names are turned so that every column stays in view.

const heading = (text) => element("h3", {}, text);
const aside = (...children) => element("p", { className: "aside" }, ...children);
const distractorTag = (fragment) => fragment.distractor && span("tag", "distractor");

function passage(stored, className = "") {
  const text = textOf(stored);
  return [
    stored.cut && element("p", { className: "aside cut" }, stored.cut),
    text.trim() ? element("pre", { className }, text.replace(/^\n+/, "")) : aside("Empty."),
  ];
}

function cellKind(answer, evaluation, role, fragment) {
  const mark = answer.marks.find((each) => each.role === role && each.fragment === fragment);
  return mark?.kind ?? (evaluation.fragments[fragment].neededBy.includes(role) ? "right" : "withheld");
}

function cellSign(kind) {
  return element("span", { className: `cell ${kind}`, ariaHidden: "true" }, CELLS[kind][0]);
}

function revealFragment(place) {
  const details = byId(`fragment-${place}`);
  details.open = true;
  details.firstChild.focus();
  details.scrollIntoView({ block: "nearest" });
}

function grid(answer, evaluation, earlier) {
  const comparable = Boolean(earlier?.marks);
  const rows = evaluation.fragments.map((fragment, place) => {
    const name = element(
      "button",
      { type: "button", className: "fragment-name", onclick: () => revealFragment(place) },
      span("id", fragment.id),
      distractorTag(fragment),
      span("opening", opening(fragment, 90)),
    );
    const cells = evaluation.roles.map((roleName, role) => {
      const kind = cellKind(answer, evaluation, role, place);
      const changed = comparable && cellKind(earlier, evaluation, role, place) !== kind;
      const meaning = CELLS[kind][1] + (changed ? ", changed" : "");
      const properties = { className: changed ? "changed" : "", title: `${roleName}, ${fragment.id}: ${meaning}` };
      return element("td", properties, cellSign(kind), span("unseen", meaning));
    });
    return element("tr", {}, element("th", { scope: "row" }, name), cells);
  });
  const heads = ["Fragment", ...evaluation.roles].map((name) => element("th", { scope: "col" }, isolated(name)));
  const table = element(
    "table",
    { className: evaluation.roles.length > MOST_LEVEL_HEADS ? "grid crowded" : "grid" },
    element("thead", {}, element("tr", {}, heads)),
    element("tbody", {}, rows),
  );
  const legend = Object.entries(CELLS).map(([kind, [, meaning]]) => span("", cellSign(kind), meaning));
  if (comparable) legend.push(span("changed", span("cell"), "changed"));
  return [element("div", { className: "scroll" }, table), element("p", { className: "legend" }, legend)];
}

function finding(mark, evaluation) {
  const role = element("b", {}, isolated(evaluation.roles[mark.role]));
  const fragment = evaluation.fragments[mark.fragment];
  const what = fragment ? [span("id", fragment.id), " ", distractorTag(fragment)] : [mark.invented];
  const verb = mark.kind === "missing" ? " lacks " : " was given ";
  const evidence = mark.evidence && small(isolated(mark.evidence));
  return element("li", {}, cellSign(mark.kind), span("", role, verb, what, evidence));
}

function scoring(answer, evaluation, earlier) {
  if (answer.outcome === "error") return passage(answer.error, "log");
  const remarks = [
    answer.formatError && element("p", { className: "remark" }, element("b", {}, "Format: "), answer.formatError),
    ...(answer.notes ?? []).map((note) => element("p", { className: "remark" }, element("b", {}, "Note: "), note)),
  ];
  if (!answer.marks) {
    const why = aside("No grid: the data at hand does not hold the evaluation as it was when this answer was scored.");
    return [...remarks, why, ...(answer.explanation ? passage(answer.explanation, "log") : [])];
  }
  // The grid already says the rest.
  const telling = answer.marks.filter((mark) => mark.evidence || mark.invented);
  const findings = element("ul", { className: "findings" }, telling.map((mark) => finding(mark, evaluation)));
  return [...remarks, ...grid(answer, evaluation, earlier), telling.length > 0 && findings];
}

function verdictLine(answer) {
  const detail = joined([mistakesOf(answer), modesOf(answer).join(", ")]);
  return element("p", { className: "item-verdict" }, outcomeBadge(answer), span("quiet", detail));
}

function response(answer) {
  if (!answer.response) return answer.outcome === "error" ? [] : [aside("A baseline keeps no answers.")];
  const reasoning =
    answer.reasoning &&
    element("details", {}, element("summary", {}, "Reasoning, which is not scored"), passage(answer.reasoning, "log"));
  return [heading("Answer"), answer.usage && aside(answer.usage), reasoning, ...passage(answer.response, "answer")];
}

function fragmentTexts(evaluation, answer) {
  if (!evaluation) return [];
  const entries = evaluation.fragments.map((fragment, place) => {
    const owners = fragment.neededBy.map((role) => evaluation.roles[role]).join(", ");
    const kinds = new Set((answer.marks ?? []).filter((mark) => mark.fragment === place).map((mark) => mark.kind));
    const summary = element(
      "summary",
      {},
      span("id", fragment.id),
      distractorTag(fragment),
      [...kinds].map((kind) => span(`tag ${kind}`, kind)),
      span("quiet", owners ? `for ${owners}` : "for no role"),
    );
    return element("details", { id: `fragment-${place}`, open: kinds.size > 0 }, summary, passage(fragment));
  });
  const background = element("details", {}, element("summary", {}, "Background"), passage(evaluation.background));
  return [heading("Fragments"), element("div", { className: "fragments" }, entries, background)];
}

const column = (className, ...children) => element("div", { className }, ...children);

function alone(answer, evaluation) {
  return column(
    "alone",
    column("scoring", verdictLine(answer), scoring(answer, evaluation)),
    column("response", response(answer)),
    column("sources", fragmentTexts(evaluation, answer)),
  );
}

function sideBySide(item, evaluation, other) {
  const earlier = other.answers[item.place];
  const side = (label, answer, against) =>
    column(
      "side",
      column("scoring", heading(isolated(label)), verdictLine(answer), scoring(answer, evaluation, against)),
      column("response", response(answer)),
    );
  const why = other.regressions[item.place];
  return column(
    "",
    element("p", { className: "item-verdict" }, changeBadge(other.changes[item.place]), why && span("", why)),
    column("sides", side(other.label, earlier), side(data.label, item.answer, earlier)),
    fragmentTexts(evaluation, item.answer),
  );
}

function fillItem(item, other) {
  const evaluation = data.evaluations[item.evaluation];
  byId("item-title").textContent = item.key;
  byId("item-facts").textContent = joined([
    data.names.tasks[item.task],
    item.topology !== "(none)" && item.topology,
    item.roleCount && plural(item.roleCount, "role"),
  ]);
  const body = other?.answers[item.place] ? sideBySide(item, evaluation, other) : alone(item.answer, evaluation);
  byId("item-body").replaceChildren(body);
}
