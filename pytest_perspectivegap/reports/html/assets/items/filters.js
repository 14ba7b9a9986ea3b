// The filters of the list of items, and its order. A `view` is what the address asks for: see `viewOfAddress`.

const fields = byId("filters").elements;

function agreementOf(item) {
  const scored = runs.map((run) => answerOf(run, item)).filter(isScored);
  const outcomes = new Set(scored.map((answer) => answer.outcome));
  if (outcomes.size > 1) return "disagree";
  return scored.length === runs.length ? scored[0].outcome : "partial";
}

// For each menu: `valuesOf` an item, and the `names` of the values in the order of the menu, if they have names.
function menusOf({ run, other }) {
  const chosenAnswer = (item) => answerOf(run, item);
  return {
    agreement: {
      valuesOf: (item) => (runs.length > 1 ? [agreementOf(item)] : []),
      names: { disagree: "Runs disagree", pass: "All pass", miss: "All miss", partial: "Some have no answer" },
    },
    rule: { valuesOf: (item) => item.rules ?? [], names: data.names.rules },
    change: {
      valuesOf: (item) => (other ? [changeOf(item, run, other)] : []),
      names: other === baseline ? CHANGES_SINCE_BASELINE : DIFFERENCES_BETWEEN_RUNS,
    },
    outcome: {
      valuesOf(item) {
        const { outcome, status, notes, testFailure } = chosenAnswer(item) ?? {};
        return [outcome, status, notes && "noted", testFailure && "failed"];
      },
      names: { ...OUTCOMES, failed: TEST_FAILED, ...STATUSES, noted: "With a scorer's note" },
    },
    task: { valuesOf: (item) => [item.task], names: data.names.tasks },
    topology: { valuesOf: (item) => [item.topology] },
    roles: {
      valuesOf(item) {
        // An error has no score, and so no count of roles but its scenario's.
        const roleCount = item.roleCount ?? evaluationOf(chosenAnswer(item))?.roles.length;
        return [roleCount?.toString()];
      },
    },
    mode: { valuesOf: (item) => chosenAnswer(item)?.modes ?? [], names: data.names.modes },
    counted: {
      valuesOf(item) {
        const answer = chosenAnswer(item);
        return [answer && !answer.uncounted ? "yes" : "no"];
      },
      names: { yes: "Yes", no: "No" },
    },
  };
}
const FILTERS = ["search", ...Object.keys(menusOf({}))];

const isFiltered = (view) => FILTERS.some((name) => view.filters[name]);

// Returns the values that any item has, in the order of the menu.
function presentValues({ valuesOf, names }) {
  const present = new Set(items.flatMap(valuesOf).filter(Boolean));
  if (names) return Object.keys(names).filter((value) => present.has(value));
  return [...present].sort(new Intl.Collator("en", { numeric: true }).compare);
}

function fillMenu(field, menu, chosen) {
  const values = presentValues(menu);
  // A value that the address asks for is offered even if no item has it, so that an empty list shows its cause.
  const offered = [...new Set([...values, chosen])].filter(Boolean);
  const nameOf = (value) => (Object.hasOwn(menu.names ?? {}, value) ? menu.names[value] : value);
  field.replaceChildren(new Option("All", ""), ...offered.map((value) => new Option(nameOf(value), value)));
  field.value = chosen;
  field.classList.toggle("chosen", Boolean(chosen));

  const someItemLacks = (value) => items.some((item) => !menu.valuesOf(item).includes(value));
  const isInUse = chosen || document.activeElement === field;
  field.parentNode.hidden = !isInUse && !values.some(someItemLacks);
}

function fillFilters(view) {
  for (const [name, menu] of Object.entries(menusOf(view))) fillMenu(fields[name], menu, view.filters[name]);
  // Setting the same value would move the cursor to the end.
  if (fields.search.value !== view.filters.search) fields.search.value = view.filters.search;
  const otherSides = sides.filter((side) => side !== view.run);
  fields.against.replaceChildren(...otherSides.map((side) => new Option(side.label, side.label)));
  fields.against.value = view.other?.label;
  fields.against.parentNode.hidden = otherSides.length < 2;
}

// Returns an item's rank in the list. What needs attention has the lowest.
function rankOf(item, { run, other }) {
  const answer = answerOf(run, item);
  if (answer?.testFailure) return -1;
  const outcomeRank = ["error", "miss", "pass", undefined].indexOf(answer?.outcome);
  if (other && other === baseline) {
    if (answer?.error) return -1;
    const changeRank = Object.keys(CHANGES_SINCE_BASELINE).indexOf(changeOf(item, run, other));
    return 10 * changeRank + outcomeRank;
  }
  const runsAgree = runs.length > 1 && agreementOf(item) !== "disagree";
  return runsAgree ? 10 + outcomeRank : outcomeRank;
}

function matchingItems(view) {
  let found = items;
  for (const [name, menu] of Object.entries(menusOf(view))) {
    const chosen = view.filters[name];
    if (chosen) found = found.filter((item) => menu.valuesOf(item).includes(chosen));
  }
  found = found.filter(searchMatcher(view.filters.search));
  const ranks = new Map(found.map((item) => [item, rankOf(item, view)]));
  return found.sort((first, second) => ranks.get(first) - ranks.get(second));
}
