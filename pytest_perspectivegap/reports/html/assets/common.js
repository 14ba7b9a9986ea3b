"use strict";
// What the list and an opened item share. Data reaches the page only through `element`, and so only as text.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const OUTCOMES = { pass: "Pass", miss: "Miss", error: "No answer" };

const textOf = (stored) => data.texts[stored.text].map((line) => data.lines[line]).join("\n");
const count = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const joined = (parts) => parts.filter(Boolean).join(" · ");

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(Boolean));
  return node;
}

const span = (className, ...children) => element("span", { className }, ...children);
const small = (...children) => element("small", {}, ...children);
const isolated = (text) => element("bdi", {}, text);
const outcomeBadge = (answer) => span(`outcome ${answer.outcome}`, OUTCOMES[answer.outcome]);
const changeBadge = (change) => span(`change ${change}`, data.names.changes[change]);
const modesOf = (answer) => (answer.modes ?? []).map((mode) => data.names.modes[mode]);

function mistakesOf(answer) {
  const { missing, leaked, status } = answer;
  return [missing && `${count(missing)} missing`, leaked && `${count(leaked)} leaked`, status].filter(Boolean).join(", ");
}

function opening(stored, length) {
  const start = textOf(stored).trimStart().slice(0, 4 * length).replace(/\s+/g, " ");
  const characters = [...start];
  return characters.length > length ? `${characters.slice(0, length).join("")}…` : start;
}
