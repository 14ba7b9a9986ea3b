// Keeps the list of items and the opened item in step with the address, and answers the reader's actions on them.

const itemDialog = byId("item");
const rowCounts = new Map(); // By `listKey`, so that Back returns to a list of the same height.
let view = null;
let matching = [];

const defaultOther = (run) => baseline ?? runs.findLast((candidate) => candidate !== run);
const listKey = ({ run, other, filters }) => JSON.stringify([run.label, other?.label, filters]);
const wantedItem = () => items.find((item) => item.key === asked("item"));

// Returns the run, the side that it is compared with, the filters and the item that the address asks for.
function viewOfAddress() {
  const run = runs.find((candidate) => candidate.label === asked("run")) ?? lastRun;
  const other = sides.find((side) => side !== run && side.label === asked("against")) ?? defaultOther(run);
  const filters = Object.fromEntries(FILTERS.map((name) => [name, asked(name)]));
  return { run, other, filters, item: wantedItem() };
}

// Names the item or the run that the address asks for and the page lacks, if there is one.
function unknownInAddress() {
  if (asked("item") && !wantedItem()) return `item “${asked("item")}”`;
  for (const label of [asked("run"), asked("against")]) {
    if (label && !sides.some((side) => side.label === label)) return `run “${label}”`;
  }
  return null;
}

function showItems() {
  const previous = view;
  view = viewOfAddress();
  if (!previous || listKey(previous) !== listKey(view)) {
    matching = matchingItems(view);
    fillList(matching, view, rowCounts.get(listKey(view)) ?? FIRST_ROWS);
    showBreakdown(view.run);
  }
  const unknown = unknownInAddress();
  byId("notice").textContent = unknown ? `This report has no ${unknown}. The link may be for another report.` : "";
  if (view.item) openItem(view.item);
  else if (previous?.item) closeItem(previous.item);
}

function showBreakdown(run) {
  for (const part of document.querySelectorAll("[data-run]")) part.hidden = runs[part.dataset.run] !== run;
  for (const menu of document.querySelectorAll("[name=run]")) menu.value = run.label;
}

function openItem(item) {
  const position = matching.indexOf(item);
  fillItem(item, view.run, view.other);
  byId("position").textContent = position < 0 ? "" : `${count(position + 1)} of ${count(matching.length)}`;
  byId("previous").ariaDisabled = String(position < 1);
  byId("next").ariaDisabled = String(position === matching.length - 1);
  const hadFocus = itemDialog.open && itemDialog.contains(document.activeElement);
  if (!itemDialog.open) itemDialog.showModal();
  if (!hadFocus) byId("item-body").focus();
  byId("item-body").scrollTop = 0;
}

// The focus goes back to the link that opened the item. After J or K, it goes to the row of the item last shown.
function closeItem(item) {
  itemDialog.close();
  const link = lastFollowedLink;
  if (link?.isConnected && parseAddress(link.hash).get("item") === item.key) link.focus();
  else if (matching.includes(item)) focusRow(matching.indexOf(item));
}

function focusRow(position, rowCount = position + 1) {
  showRows(matching, view, rowCount);
  rowCounts.set(listKey(view), rows.children.length);
  rows.children[position].querySelector("a").focus();
}

function stepToItem(by) {
  const item = matching[matching.indexOf(view.item) + by];
  if (item) go(addressWith({ item: item.key }), { replace: true }); // So one Back still returns to the list.
}

function changeFilter({ target: field }) {
  const changes = { [field.name]: field.value, item: "", section: "" };
  if (field.name === "search") goWhileTyping(field, addressWith(changes));
  else go(addressWith(changes));
}

function clearFilters() {
  const cleared = Object.fromEntries(FILTERS.map((name) => [name, ""]));
  go(addressWith({ ...cleared, item: "", section: "" }));
  fields.search.focus();
}

function stepByKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // Where a layout has no Latin letters, the keys in the places of J and K serve.
  const isLatin = /^[ -~]$/.test(event.key);
  const key = isLatin ? event.key.toUpperCase() : event.code.replace("Key", "");
  if (key === "J") stepToItem(1);
  if (key === "K") stepToItem(-1);
}

byId("filters").oninput = changeFilter;
byId("breakdown").oninput = changeFilter;
byId("clear").onclick = clearFilters;
byId("more").onclick = () => focusRow(rows.children.length, rows.children.length + MORE_ROWS);
byId("previous").onclick = () => stepToItem(-1);
byId("next").onclick = () => stepToItem(1);
itemDialog.onkeydown = stepByKey;
closeThroughAddress(itemDialog, { item: "" }, wantedItem);
for (const control of document.querySelectorAll(".needs-script")) control.hidden = items.length === 0;

pageParts.push({
  show: showItems,
  section: () => (asked("item") || unknownInAddress() || isFiltered(view)) && "items",
});
