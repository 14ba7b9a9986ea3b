"use strict";
// The page's data, and helpers for the other scripts. Data enters the page only through `element`, and so only as text.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const items = data.items.map((item, place) => ({ ...item, place }));
const { runs, baseline } = data;
const lastRun = runs.at(-1);
const sides = baseline ? [...runs, baseline] : runs;

const OUTCOMES = { pass: "Pass", miss: "Miss", error: "No answer" };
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

const textOf = (number) => data.texts[number].map((line) => data.lines[line]).join("\n");
const count = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const joined = (parts) => parts.filter(Boolean).join(" · ");
const isScored = (answer) => Boolean(answer) && answer.outcome !== "error";
const modesOf = (answer) => (answer?.modes ?? []).map((mode) => data.names.modes[mode]);
const roleChangesOf = (item, run) => run === lastRun && item.roleChanges;
const nameOf = (side) => (side === baseline || runs.length > 1 ? side.label : "This run");

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

const span = (className, ...children) => element("span", { className }, ...children);
const small = (...children) => element("small", {}, ...children);
const isolated = (text) => element("bdi", {}, text);
const outcomeName = (answer, side) => OUTCOMES[answer?.outcome] ?? (side === baseline ? "Not in it" : "Not run");
const outcomeBadge = (answer, side) => span(`outcome ${answer?.outcome ?? "absent"}`, outcomeName(answer, side));
const changeBadge = (change) => span(`change ${change}`, CHANGES_SINCE_BASELINE[change]);

function mistakesOf(answer) {
  const { missing, leaked, status } = answer ?? {};
  const parts = [missing && `${count(missing)} missing`, leaked && `${count(leaked)} leaked`, status];
  return parts.filter(Boolean).join(", ");
}

// Fragments are named as in the scenario file, since the shuffle gives them other ids at another distractor count.
function wrongCells({ marks, evaluation }) {
  const sourceOf = (place) => data.evaluations[evaluation].fragments[place]?.source ?? place;
  return marks?.map(([sign, role, place]) => [sign, role, sourceOf(place)].join()).sort().join(" ");
}

function changeOf(item, run, other) {
  const [ours, theirs] = [run, other].map((side) => side?.answers[item.place]);
  if (item.gateFinding && run === lastRun && other === baseline) return item.gateFinding;
  if (!isScored(ours) || !isScored(theirs)) return "unpaired";
  if (ours.outcome !== theirs.outcome) return ours.outcome === "pass" ? "gained" : "lost";
  const [here, there] = [ours, theirs].map(({ missing = 0, leaked = 0 }) => missing + leaked);
  if (here !== there) return here > there ? "worse" : "better";
  return here && ours.marks && theirs.marks && wrongCells(ours) !== wrongCells(theirs) ? "different" : "same";
}

function opening(text, length) {
  const start = text.trimStart().slice(0, 4 * length).replace(/\s+/g, " ");
  const characters = [...start];
  return characters.length > length ? `${characters.slice(0, length).join("")}…` : start;
}
