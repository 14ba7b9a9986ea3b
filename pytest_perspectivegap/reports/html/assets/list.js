// The list of items and its filters. `view` is what the address asks for: see `viewOf` in navigation.js.

const FIRST_ROWS = 10;
const MORE_ROWS = 500;
const MOST_RUN_COLUMNS = 4; // With more runs, each gets a small mark instead of a column.

const form = byId("filters");
const fields = form.elements;
const rows = byId("list").tBodies[0];
const hasColumns = runs.length <= MOST_RUN_COLUMNS;

function agreementOf(item) {
  const outcomes = runs.map((run) => run.answers[item.place]).filter(isScored).map((answer) => answer.outcome);
  if (new Set(outcomes).size > 1) return "disagree";
  return outcomes.length === runs.length ? outcomes[0] : "partial";
}

// For each filter: the values that an item has, and the names of the values in the order of the menu.
function facetsOf({ run, other }) {
  const answerOf = (item) => run.answers[item.place];
  // An error has no score, and so no count of roles but its scenario's.
  const roleCountOf = (item) => item.roleCount ?? data.evaluations[answerOf(item)?.evaluation]?.roles.length;
  return {
    agreement: {
      of: (item) => [runs.length > 1 && agreementOf(item)],
      names: { disagree: "Runs disagree", pass: "All pass", miss: "All miss", partial: "Some have no answer" },
    },
    rule: { of: (item) => item.rules ?? [], names: data.names.rules },
    change: {
      of: (item) => [other && changeOf(item, run, other)],
      names: other === baseline ? CHANGES_SINCE_BASELINE : DIFFERENCES_BETWEEN_RUNS,
    },
    outcome: {
      of: (item) => [answerOf(item)?.outcome, answerOf(item)?.status, answerOf(item)?.notes && "noted"],
      names: { ...OUTCOMES, ...STATUSES, noted: "With a scorer's note" },
    },
    task: { of: (item) => [item.task], names: data.names.tasks },
    topology: { of: (item) => [item.topology] },
    roles: { of: (item) => [String(roleCountOf(item) ?? "")] },
    mode: { of: (item) => answerOf(item)?.modes ?? [], names: data.names.modes },
    counted: {
      of: (item) => [answerOf(item) && !answerOf(item).uncounted ? "yes" : "no"],
      names: { yes: "Yes", no: "No" },
    },
  };
}
const FILTERS = ["search", ...Object.keys(facetsOf({}))];

// A value that the address asks for is offered even if no item has it, so that an empty list shows its cause.
function fillMenu(name, { of, names }, chosen) {
  const present = new Set(items.flatMap(of).filter(Boolean));
  const values = names
    ? Object.keys(names).filter((value) => present.has(value))
    : [...present].sort(new Intl.Collator("en", { numeric: true }).compare);
  const nameOfValue = (value) => (names && Object.hasOwn(names, value) ? names[value] : value);
  const offered = [...new Set([...values, chosen])].filter(Boolean);
  const options = offered.map((value) => new Option(nameOfValue(value), value));
  fields[name].replaceChildren(new Option("All", ""), ...options);
  fields[name].value = chosen;
  fields[name].classList.toggle("chosen", Boolean(chosen));
  const narrows = values.some((value) => items.some((item) => !of(item).includes(value)));
  fields[name].parentNode.hidden = !narrows && !chosen && document.activeElement !== fields[name];
}

function fillForm(view) {
  for (const [name, facet] of Object.entries(facetsOf(view))) fillMenu(name, facet, view.filters[name]);
  if (fields.search.value !== view.filters.search) fields.search.value = view.filters.search;
  const others = sides.filter((side) => side !== view.run);
  fields.against.replaceChildren(...others.map((side) => new Option(side.label, side.label)));
  fields.against.value = view.other?.label;
  fields.against.parentNode.hidden = others.length < 2;
}

// What needs attention comes first.
function rankOf(item, { run, other }) {
  const outcome = ["error", "miss", "pass", undefined].indexOf(run.answers[item.place]?.outcome);
  if (other && other === baseline) {
    const change = Object.keys(CHANGES_SINCE_BASELINE).indexOf(changeOf(item, run, other));
    return run.answers[item.place]?.error ? -1 : 10 * change + outcome;
  }
  return (runs.length > 1 && agreementOf(item) !== "disagree" ? 10 : 0) + outcome;
}

function matchingItems(view) {
  const chosen = Object.entries(facetsOf(view)).filter(([name]) => view.filters[name]);
  const isChosen = (item) => chosen.every(([name, { of }]) => of(item).includes(view.filters[name]));
  const found = items.filter(isChosen).filter(searchTest(view.filters.search));
  const ranked = found.map((item) => [rankOf(item, view), item]);
  return ranked.sort(([first], [second]) => first - second).map(([, item]) => item);
}

const columnsOf = ({ run }) => [run, ...sides.filter((side) => side !== run && (hasColumns || side === baseline))];

function runMarks(item) {
  const answers = runs.map((run) => run.answers[item.place]);
  const marks = answers.map((answer, place) => {
    const title = `${runs[place].label}: ${outcomeName(answer)}`;
    return element("span", { className: `mark ${answer?.outcome ?? "absent"}`, title, role: "img", ariaLabel: title });
  });
  const passes = answers.filter((answer) => answer?.outcome === "pass").length;
  return element("td", { className: "marks" }, marks, small(`${passes} of ${runs.length} runs pass`));
}

// An error's first line names its kind, and a traceback's last line gives the reason.
function causeOf(error) {
  const lines = textOf(error.text).trim().split("\n");
  const isWholeTraceback = !error.cut && lines.some((line) => line.startsWith("Traceback"));
  return opening(isWholeTraceback ? lines.at(-1) : lines.join(" "), 160);
}

function row(item, view) {
  const answer = view.run.answers[item.place];
  const origin = [
    data.names.tasks[item.task],
    item.topology !== "(none)" && item.topology,
    item.repeat && `repeat ${item.repeat}`,
    item.test,
  ];
  const link = element("a", { className: "id", href: addressOf({ ...view, key: item.key }) }, item.name);
  const results = columnsOf(view).map((side) => {
    const theirs = side.answers[item.place];
    const name = sides.length > 1 && span("column-name", isolated(nameOf(side)));
    const detail = runs.length > 1 && small(theirs?.error ? causeOf(theirs.error) : mistakesOf(theirs));
    return element("td", { className: "result" }, name, outcomeBadge(theirs, side), detail);
  });
  const change = baseline && changeOf(item, view.run, baseline);
  const causes = answer?.error ? causeOf(answer.error) : roleChangesOf(item, view.run) || modesOf(answer).join(", ");
  const details = small(joined([causes, answer?.notes && "Scorer's note"]));
  return element(
    "tr",
    { onclick: (event) => event.target !== link && getSelection().isCollapsed && link.click() },
    element("th", { scope: "row" }, link, small(joined(origin))),
    results,
    !hasColumns && runMarks(item),
    change && element("td", {}, changeBadge(change), runs.length > 1 && small(roleChangesOf(item, view.run))),
    runs.length === 1 && element("td", { className: "causes" }, mistakesOf(answer), details),
  );
}

function fillHead(view) {
  const head = (className, name) => element("th", { scope: "col", className }, isolated(name));
  const heads = [
    head("", "Item"),
    columnsOf(view).map((side) => head(runs.length > 1 ? "run" : "result", sides.length > 1 ? nameOf(side) : "Result")),
    !hasColumns && head("marks", "Every run, in the order of the table of runs"),
    baseline && head("since", "Change"),
    runs.length === 1 && head("causes", "What went wrong"),
  ];
  byId("list").tHead.replaceChildren(element("tr", {}, heads));
}

function showRows(matching, view, total) {
  for (const item of matching.slice(rows.children.length, total)) rows.append(row(item, view));
  const rest = matching.length - rows.children.length;
  byId("more").hidden = rest === 0;
  byId("more").textContent = rest > MORE_ROWS ? `Show ${MORE_ROWS} more` : `Show the other ${count(rest)}`;
}

function fillList(matching, view, total) {
  const filtered = FILTERS.some((name) => view.filters[name]);
  byId("shown").textContent = (filtered ? `${count(matching.length)} of ` : "") + plural(items.length, "item");
  byId("clear").hidden = !filtered;
  byId("list").hidden = matching.length === 0;
  fillForm(view);
  fillHead(view);
  rows.replaceChildren();
  showRows(matching, view, total);
}
