// The list of items.

const FIRST_ROWS = 10;
const MORE_ROWS = 500;
const MOST_RUN_COLUMNS = 4; // With more runs, each gets a small mark instead of a column.

const rows = byId("list").tBodies[0];
const hasRunColumns = runs.length <= MOST_RUN_COLUMNS;

// Returns the sides that have a column, the chosen run first.
function columnSides(view) {
  const otherSides = sides.filter((side) => side !== view.run);
  return [view.run, ...otherSides.filter((side) => hasRunColumns || side === baseline)];
}

function runMarksCell(item) {
  const marks = [];
  let passes = 0;
  for (const run of runs) {
    const answer = answerOf(run, item);
    const title = `${run.label}: ${outcomeName(answer)}`;
    marks.push(element("span", { className: `mark ${outcomeClass(answer)}`, title, role: "img", ariaLabel: title }));
    if (answer?.outcome === "pass") passes += 1;
  }
  return element("td", { className: "marks" }, marks, small(`${passes} of ${runs.length} runs pass`));
}

// An error's first line names its kind, and a traceback's last line gives the reason.
function causeOf(error) {
  const lines = textOf(error.text).trim().split("\n");
  const isWholeTraceback = !error.cut && lines.some((line) => line.startsWith("Traceback"));
  return opening(isWholeTraceback ? lines.at(-1) : lines.join(" "), 160);
}

function resultCell(item, side) {
  const answer = answerOf(side, item);
  const cell = element("td", { className: "result" });
  // On a narrow screen the table has no head, so each cell names its column.
  if (sides.length > 1) cell.append(span("column-name", isolated(sideName(side))));
  cell.append(outcomeBadge(answer, side));
  if (runs.length > 1) cell.append(small(answer?.error ? causeOf(answer.error) : mistakesOf(answer)));
  return cell;
}

function changeCell(item, run) {
  const roleChanges = runs.length > 1 && small(roleChangesOf(item, run));
  return element("td", {}, changeBadge(changeOf(item, run, baseline)), roleChanges);
}

function causesCell(item, run) {
  const answer = answerOf(run, item);
  let causes = roleChangesOf(item, run) || modesOf(answer).join(", ");
  if (answer?.error) causes = causeOf(answer.error);
  if (answer?.testFailure) causes = `The answer passed, but its test failed: ${opening(answer.testFailure, 160)}`;
  const details = joined([causes, answer?.notes && "Scorer's note"]);
  return element("td", { className: "causes" }, mistakesOf(answer), small(details));
}

function itemRow(item, view) {
  const link = element("a", { className: "id", href: addressWith({ item: item.key, section: "" }) }, item.name);
  const origin = joined([
    data.names.tasks[item.task],
    item.topology !== NO_TOPOLOGY && item.topology,
    item.repeat && `repeat ${item.repeat}`,
    item.test,
  ]);
  const row = element(
    "tr",
    {},
    element("th", { scope: "row" }, link, small(origin)),
    columnSides(view).map((side) => resultCell(item, side)),
    !hasRunColumns && runMarksCell(item),
    baseline && changeCell(item, view.run),
    runs.length === 1 && causesCell(item, view.run),
  );
  row.onclick = (event) => {
    const isSelectingText = !getSelection().isCollapsed;
    if (event.target !== link && !isSelectingText) link.click();
  };
  return row;
}

function fillHead(view) {
  const head = (className, name) => element("th", { scope: "col", className }, isolated(name));
  const resultClass = runs.length > 1 ? "run" : "result";
  const heads = [
    head("", "Item"),
    columnSides(view).map((side) => head(resultClass, sides.length > 1 ? sideName(side) : "Result")),
    !hasRunColumns && head("marks", "Every run, in the order of the table of runs"),
    baseline && head("since", "Change"),
    runs.length === 1 && head("causes", "What went wrong"),
  ];
  byId("list").tHead.replaceChildren(element("tr", {}, heads));
}

// Adds rows until the list has `rowCount`.
function showRows(matching, view, rowCount) {
  for (const item of matching.slice(rows.children.length, rowCount)) rows.append(itemRow(item, view));
  const rest = matching.length - rows.children.length;
  byId("more").hidden = rest === 0;
  byId("more").textContent = rest > MORE_ROWS ? `Show ${MORE_ROWS} more` : `Show the other ${count(rest)}`;
}

function fillList(matching, view, rowCount) {
  const total = plural(items.length, "item");
  byId("shown").textContent = isFiltered(view) ? `${count(matching.length)} of ${total}` : total;
  byId("clear").hidden = !isFiltered(view);
  byId("list").hidden = matching.length === 0;
  fillFilters(view);
  fillHead(view);
  rows.replaceChildren();
  showRows(matching, view, rowCount);
}
