// The list of items: filters, search, and moving from the list into an item and on to the next.

const FIRST_ROWS = 50;
const MORE_ROWS = 500;
const CHANGE_ORDER = Object.keys(data.names.changes);

const form = byId("filters");
const fields = form.elements;
const dialog = byId("item");
const rows = byId("list").tBodies[0];
const items = data.items.map((item, place) => ({ ...item, place }));
let matching = items;
let opened = null;

const otherSide = () => data.others[Number(fields.other.value)];

// For each filter: the values that an item has, and the names of the values in the order of the menu.
const FACETS = {
  change: { of: (item) => [otherSide()?.changes[item.place]], names: data.names.changes },
  outcome: {
    of: ({ answer }) => [answer.outcome, answer.status, answer.notes?.length && "noted"],
    names: { ...OUTCOMES, truncated: "Truncated", refused: "Refused", noted: "With a scorer's note" },
  },
  task: { of: (item) => [item.task], names: data.names.tasks },
  topology: { of: (item) => [item.topology] },
  roles: { of: (item) => [item.roleCount && String(item.roleCount)] },
  mode: { of: (item) => item.answer.modes ?? [], names: data.names.modes },
};

function fillMenu(name) {
  const { of, names } = FACETS[name];
  const present = new Set(items.flatMap(of).filter(Boolean));
  const values = names
    ? Object.keys(names).filter((value) => present.has(value))
    : [...present].sort(new Intl.Collator("en", { numeric: true }).compare);
  const options = values.map((value) => new Option(names ? names[value] : value, value));
  fields[name].replaceChildren(new Option("All", ""), ...options);
  fields[name].parentNode.hidden = !values.some((value) => items.some((item) => !of(item).includes(value)));
}

function searchedText(item) {
  const { answer } = item;
  const evaluation = data.evaluations[item.evaluation];
  const stored = [answer.response, answer.error, ...(evaluation?.fragments ?? [])].filter(Boolean);
  const short = [item.key, item.topology, answer.formatError, answer.notes, modesOf(answer), evaluation?.roles];
  return [...short.flat(), ...stored.map(textOf)].join("\n").toLowerCase();
}

function isMatch(item, words) {
  const chosen = ([name, { of }]) => !fields[name].value || of(item).includes(fields[name].value);
  const found = (word) => (item.searched ??= searchedText(item)).includes(word);
  return Object.entries(FACETS).every(chosen) && words.every(found);
}

const addressOf = (item) =>
  `#${new URLSearchParams({ item: item.key, ...(otherSide() && { other: fields.other.value }) })}`;

function row(item) {
  const { answer } = item;
  const change = otherSide()?.changes[item.place];
  const origin = joined([item.topology !== "(none)" && item.topology, item.repeat && `repeat ${item.repeat}`, item.test]);
  const link = element("a", { className: "id", href: addressOf(item) }, item.name);
  const causes = answer.error ? opening(answer.error, 160) : modesOf(answer).join(", ");
  return element(
    "tr",
    { onclick: (event) => event.target !== link && getSelection().isCollapsed && link.click() },
    element("th", { scope: "row" }, link, small(origin)),
    element("td", {}, data.names.tasks[item.task]),
    element("td", {}, outcomeBadge(answer)),
    change && element("td", {}, changeBadge(change)),
    element("td", {}, mistakesOf(answer), small(joined([causes, answer.notes?.length && "Has a scorer's note"]))),
  );
}

function showRows(total) {
  for (const item of matching.slice(rows.children.length, total)) rows.append(row(item));
  const rest = matching.length - rows.children.length;
  byId("more").hidden = rest === 0;
  byId("more").textContent = rest > MORE_ROWS ? `Show ${MORE_ROWS} more` : `Show the other ${count(rest)}`;
}

function refresh() {
  const words = fields.search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const changes = otherSide()?.changes;
  matching = items.filter((item) => isMatch(item, words));
  if (changes) matching.sort((a, b) => CHANGE_ORDER.indexOf(changes[a.place]) - CHANGE_ORDER.indexOf(changes[b.place]));
  const filtered = words.length > 0 || Object.keys(FACETS).some((name) => fields[name].value);
  const tally = (filtered ? `${count(matching.length)} of ` : "") + plural(items.length, "item");
  byId("shown").textContent = changes && matching.length > 1 ? `${tally}, regressions first` : tally;
  byId("clear").hidden = !filtered;
  byId("list").hidden = matching.length === 0;
  rows.replaceChildren();
  showRows(FIRST_ROWS);
}

function setFilters(wanted) {
  if (data.others[wanted.get("other")]) fields.other.value = wanted.get("other");
  fillMenu("change");
  for (const name of ["search", ...Object.keys(FACETS)]) fields[name].value = wanted.get(name) ?? "";
  refresh();
}

function openItem(item) {
  const place = matching.indexOf(item);
  opened = item;
  fillItem(item, otherSide());
  byId("previous").ariaDisabled = String(place === 0);
  byId("next").ariaDisabled = String(place === matching.length - 1);
  if (!dialog.open) dialog.showModal();
  if (!dialog.contains(document.activeElement)) byId("item-body").focus();
  byId("item-body").scrollTop = 0;
  setAddress(addressOf(item));
}

function setAddress(address) {
  try {
    history.replaceState(null, "", address);
  } catch {
    // A sandboxed frame, as some CI servers use, may refuse. The item is open all the same.
  }
}

function follow(address) {
  const wanted = new URLSearchParams(address.slice(1));
  const item = items.find((each) => each.key === wanted.get("item"));
  if (!item) return false;
  const otherDiffers = wanted.has("other") && wanted.get("other") !== fields.other.value;
  if (otherDiffers || !matching.includes(item)) setFilters(wanted);
  openItem(item);
  return true;
}

function step(by) {
  const item = matching[matching.indexOf(opened) + by];
  if (item) openItem(item);
}

function focusRow(place) {
  showRows(place + 1);
  rows.children[place].querySelector("a").focus();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (link.dataset.filters) return setFilters(new URLSearchParams(link.dataset.filters));
  link.focus({ preventScroll: true });
  if (follow(link.hash)) event.preventDefault();
});
addEventListener("hashchange", () => follow(location.hash));

form.onsubmit = (event) => event.preventDefault();
form.oninput = (event) => {
  if (event.target === fields.other) fillMenu("change");
  refresh();
};
byId("clear").onclick = () => {
  setFilters(new URLSearchParams());
  fields.search.focus();
};
byId("more").onclick = () => {
  const firstNew = rows.children.length;
  showRows(firstNew + MORE_ROWS);
  focusRow(firstNew);
};

byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("close").onclick = () => dialog.close();
dialog.onmousedown = (event) => event.target === dialog && dialog.close();
dialog.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "j") step(1);
  if (event.key === "k") step(-1);
};
dialog.onclose = () => {
  if (dialog.open) return; // The event comes late, and another item may have been opened since.
  setAddress(location.href.split("#")[0]);
  if (rows.contains(document.activeElement)) focusRow(matching.indexOf(opened));
};

fields.other.replaceChildren(...data.others.map((other, place) => new Option(other.label, place)));
fields.other.parentNode.hidden = data.others.length < 2;
Object.keys(FACETS).forEach(fillMenu);
form.hidden = items.length === 0;
refresh();
follow(location.hash);
