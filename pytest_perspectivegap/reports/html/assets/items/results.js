// The items and their results, as items.py writes them, and how two results of one item differ.
//
// A side is a run or the baseline. `side.answers[item.index]` is its result for an item, or null if it has none.
// A result's `marks` are the wrong cells of its grid, each `[sign, role index, fragment index, evidence]`.

const data = JSON.parse(byId("data").textContent);
const items = data.items.map((item, index) => ({ ...item, index }));
const { runs, baseline } = data;
const lastRun = runs.at(-1);
const sides = baseline ? [...runs, baseline] : runs;

const NO_TOPOLOGY = "(none)";
const OUTCOMES = { pass: "Pass", miss: "Miss", error: "No answer" };
const TEST_FAILED = "Test failed"; // The answer passed, and the user's test then failed for a reason of its own.
const STATUSES = { truncated: "Truncated", refused: "Refused" };

// In the order of the list. Only a baseline is an earlier state of the same thing: another run may be another model's.
const CHANGES_SINCE_BASELINE = {
  regressed: "Regressed",
  rescored: "Scored differently",
  lost: "Stopped passing",
  worse: "More mistakes",
  gained: "Started passing",
  better: "Fewer mistakes",
  different: "Other mistakes",
  unpaired: "Not compared",
  same: "No change",
};
const DIFFERENCES_BETWEEN_RUNS = {
  lost: "Only the other passes",
  gained: "Only this run passes",
  worse: "More mistakes here",
  better: "Fewer mistakes here",
  different: "Other mistakes",
  unpaired: "Not compared",
  same: "The same",
};

const textOf = (textNumber) => storedText(data, textNumber);
const answerOf = (side, item) => side?.answers[item.index];
const evaluationOf = (answer) => data.evaluations[answer?.evaluation];
const isScored = (answer) => Boolean(answer) && answer.outcome !== "error";
const modesOf = (answer) => (answer?.modes ?? []).map((mode) => data.names.modes[mode]);
const mistakeCount = (answer) => (answer.missing ?? 0) + (answer.leaked ?? 0);
// Only the last run is held against the baseline.
const roleChangesOf = (item, run) => run === lastRun && item.roleChanges;

function sideName(side) {
  const isOnlyRun = side !== baseline && runs.length === 1;
  return isOnlyRun ? "This run" : side.label;
}

function outcomeName(answer, side) {
  if (answer?.testFailure) return TEST_FAILED;
  if (answer) return OUTCOMES[answer.outcome];
  return side === baseline ? "Not in it" : "Not run";
}

function outcomeClass(answer) {
  if (answer?.testFailure) return "miss";
  return answer?.outcome ?? "absent";
}

const outcomeBadge = (answer, side) => span(`outcome ${outcomeClass(answer)}`, outcomeName(answer, side));
const changeBadge = (change) => span(`change ${change}`, CHANGES_SINCE_BASELINE[change]);

function mistakesOf(answer) {
  const parts = [];
  if (answer?.missing) parts.push(`${count(answer.missing)} missing`);
  if (answer?.leaked) parts.push(`${count(answer.leaked)} leaked`);
  if (answer?.status) parts.push(answer.status);
  return parts.join(", ");
}

// Returns a string that is equal for two results with the same mistakes.
function wrongCells(answer) {
  if (!answer.marks) return undefined;
  const { fragments } = evaluationOf(answer);
  const cells = answer.marks.map(([sign, role, fragment]) => {
    // The shuffle gives a fragment another id at another distractor count, so its id in the scenario file is used.
    const source = fragments[fragment]?.source ?? fragment;
    return [sign, role, source].join();
  });
  return cells.sort().join(" ");
}

// Returns how a run's result differs from the other side's, as a key of CHANGES_SINCE_BASELINE.
function changeOf(item, run, other) {
  if (item.gateFinding && run === lastRun && other === baseline) return item.gateFinding;
  const ours = answerOf(run, item);
  const theirs = answerOf(other, item);
  if (!isScored(ours) || !isScored(theirs)) return "unpaired";
  if (ours.outcome !== theirs.outcome) return ours.outcome === "pass" ? "gained" : "lost";
  if (mistakeCount(ours) > mistakeCount(theirs)) return "worse";
  if (mistakeCount(ours) < mistakeCount(theirs)) return "better";
  const bothHaveGrids = ours.marks && theirs.marks;
  return bothHaveGrids && wrongCells(ours) !== wrongCells(theirs) ? "different" : "same";
}
