"use strict";
// Helpers for the other scripts. Data enters the page only through `element`, and so only as text.

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const joined = (parts) => parts.filter(Boolean).join(" · ");

// Makes an element. Children may be nested in arrays, and one that is false or empty is left out.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

const div = (className, ...children) => element("div", { className }, ...children);
const span = (className, ...children) => element("span", { className }, ...children);
const small = (...children) => element("small", {}, ...children);
const heading = (...children) => element("h3", {}, ...children);
const aside = (...children) => element("p", { className: "aside" }, ...children);
const folded = (title, ...children) => element("details", {}, element("summary", {}, title), ...children);
// A name in a right-to-left script must not reorder the words around it.
const isolated = (text) => element("bdi", {}, text);

// Puts together a text that `TextStore`, in texts.py, keeps as the numbers of its lines.
function storedText(store, textNumber) {
  const lines = store.texts[textNumber].map((lineNumber) => store.lines[lineNumber]);
  return lines.join("\n");
}

function cutNotice(stored) {
  if (!stored.cut) return null;
  const [shown, whole] = stored.cut;
  const notice = `Cut for display: the first ${count(shown)} of ${count(whole)} characters.`;
  return element("p", { className: "aside cut" }, notice);
}

// Returns the start of a text, on one line.
function opening(text, length) {
  const start = text.trimStart().slice(0, 4 * length);
  const characters = [...start.replace(/\s+/g, " ")];
  if (characters.length <= length) return characters.join("");
  return `${characters.slice(0, length).join("")}…`;
}

// Returns lists of the members that have the same key, in the order in which the keys first appear.
function groupBy(members, keyOf) {
  const groups = new Map();
  for (const member of members) {
    const key = keyOf(member);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(member);
  }
  return [...groups.values()];
}
