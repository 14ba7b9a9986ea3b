// The address holds everything that the reader has chosen, so that Back, Forward, reload and shared links work.
// Every action makes a new view and calls `go`, and only `show` changes the page.

const dialog = byId("item");
const rowsShown = new Map(); // By the list's address, so that Back returns to a list of the same height.
let view = null;
let matching = [];
let opener = null; // The link outside the list, if any, that opened the item on show.
let isTyping = false;

const defaultOther = (run) => baseline ?? runs.findLast((each) => each !== run);
const listAddress = (wanted) => addressOf({ ...wanted, key: "", section: "" });

function viewOf(address) {
  const text = address.replace(/^#/, "");
  const asked = new URLSearchParams(text.includes("=") ? text : { section: text });
  const get = (name) => asked.get(name) ?? "";
  const run = runs.find((each) => each.label === get("run")) ?? lastRun;
  return {
    run,
    other: sides.find((side) => side !== run && side.label === get("against")) ?? defaultOther(run),
    filters: Object.fromEntries(FILTERS.map((name) => [name, get(name)])),
    key: get("item"),
    section: get("section"),
    unknownRun: [get("run"), get("against")].find((label) => label && !sides.some((side) => side.label === label)),
  };
}

function addressOf({ run, other, filters, key, section }) {
  const parts = {
    run: run !== lastRun && run.label,
    against: other !== defaultOther(run) && other.label,
    ...filters,
    item: key,
    section: !key && section,
  };
  return `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`;
}

function go(wanted, { replace = false } = {}) {
  const address = addressOf(wanted);
  const isNewEntry = !replace && address !== addressOf(view);
  if (isNewEntry) record("replaceState", location.href, { scrollY });
  record(isNewEntry ? "pushState" : "replaceState", address);
  show(viewOf(address));
}

function record(method, address, state = {}) {
  try {
    history[method](state, "", address);
  } catch {
    // A sandboxed frame, as some CI servers use, may refuse. The page works all the same.
  }
}

// An entry with no state is new: a link from outside, or a pasted address. For the others the browser restores the
// scroll position, but Firefox does so before the list has its former height, so Back sets the position again.
function arrive() {
  const { state } = history;
  show(viewOf(location.hash));
  record("replaceState", location.href);
  if (!state) scrollToPlace();
  else if ("scrollY" in state) scrollTo(0, state.scrollY);
}

function show(wanted) {
  const previous = view;
  view = wanted;
  isTyping = false;
  if (!previous || listAddress(previous) !== listAddress(view)) {
    matching = matchingItems(view);
    fillList(matching, view, rowsShown.get(listAddress(view)) ?? FIRST_ROWS);
    showRun(view.run);
  }
  const item = items.find((each) => each.key === view.key);
  const unknown = view.key && !item ? `item “${view.key}”` : view.unknownRun && `run “${view.unknownRun}”`;
  byId("notice").textContent = unknown ? `This report has no ${unknown}. The link may be for another report.` : "";
  if (item) openItem(item);
  else if (previous?.key) closeItem(previous.key);
}

function showRun(run) {
  for (const part of document.querySelectorAll("[data-run]")) part.hidden = runs[part.dataset.run] !== run;
  for (const menu of document.querySelectorAll("[name=run]")) menu.value = run.label;
}

function openItem(item) {
  const place = matching.indexOf(item);
  fillItem(item, view.run, view.other);
  byId("position").textContent = place < 0 ? "" : `${count(place + 1)} of ${count(matching.length)}`;
  byId("previous").ariaDisabled = String(place < 1);
  byId("next").ariaDisabled = String(place === matching.length - 1);
  const wasOpen = dialog.open;
  if (!wasOpen) dialog.showModal();
  if (!wasOpen || !dialog.contains(document.activeElement)) byId("item-body").focus();
  byId("item-body").scrollTop = 0;
}

function closeItem(key) {
  dialog.close();
  const place = matching.findIndex((item) => item.key === key);
  if (opener && viewOf(opener.hash).key === key) opener.focus();
  else if (place >= 0) focusRow(place);
  opener = null;
}

function focusRow(place, total = place + 1) {
  showRows(matching, view, total);
  rowsShown.set(listAddress(view), rows.children.length);
  rows.children[place].querySelector("a").focus();
}

function step(by) {
  const item = matching[matching.findIndex((each) => each.key === view.key) + by];
  if (item) go({ ...view, key: item.key }, { replace: true }); // So one Back still returns to the list.
}

function scrollToPlace() {
  const isAboutItems = view.key || view.unknownRun || FILTERS.some((name) => view.filters[name]);
  const section = byId(view.section || (isAboutItems ? "items" : ""));
  section?.scrollIntoView();
  if (!dialog.open) section?.focus({ preventScroll: true });
}

// Links in the page carry a whole view, except those to a section, which keep the present one.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const address = link.getAttribute("href");
  const wanted = address.includes("=") ? viewOf(address) : { ...view, key: "", section: address.slice(1) };
  opener = wanted.key && !rows.contains(link) ? link : null;
  go(wanted);
  if (!wanted.key) scrollToPlace();
});

addEventListener("popstate", arrive);

form.onsubmit = (event) => event.preventDefault();
document.addEventListener("input", ({ target: { name, value } }) => {
  const address = new URLSearchParams(listAddress(view).slice(1));
  address.set(name, value);
  go(viewOf(`#${address}`), { replace: isTyping && name === "search" }); // One search is one step of the history.
  isTyping = name === "search";
});
byId("clear").onclick = () => {
  go({ ...view, filters: {}, key: "", section: "" });
  fields.search.focus();
};
byId("more").onclick = () => focusRow(rows.children.length, rows.children.length + MORE_ROWS);

const leaveItem = () => go({ ...view, key: "" });
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("close").onclick = leaveItem;
dialog.onclick = (event) => event.target === dialog && getSelection().isCollapsed && leaveItem();
dialog.onclose = () => !dialog.open && items.some((item) => item.key === view.key) && leaveItem(); // After Esc.
dialog.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // Where a layout has no Latin letters, the keys in the places of J and K serve.
  const key = /^[ -~]$/.test(event.key) ? event.key.toUpperCase() : event.code.replace("Key", "");
  if (key === "J") step(1);
  if (key === "K") step(-1);
};

for (const control of document.querySelectorAll(".needs-script")) control.hidden = items.length === 0;
arrive();
