// The address holds everything that the reader has chosen, so that Back, Forward, reload and shared links work.
// Every action calls `go` with a new address, and each part of the page then shows what that address asks for.

// A part is `{ show(), section() }`. `section` gives the id to scroll to if the address is about that part.
const pageParts = [];
let address = new URLSearchParams();
let lastFollowedLink = null; // A dialog gives the focus back to the link that opened it.
let fieldBeingTyped = null;

const asked = (name) => address.get(name) ?? "";

function parseAddress(hash) {
  const text = hash.replace(/^#/, "");
  if (text.includes("=")) return new URLSearchParams(text);
  return new URLSearchParams(text ? { section: text } : {});
}

// Returns the present address with some values changed. An empty value removes its name.
function addressWith(changes) {
  const changed = new URLSearchParams(address);
  for (const [name, value] of Object.entries(changes)) {
    if (value) changed.set(name, value);
    else changed.delete(name);
  }
  return `#${changed}`;
}

function go(hash, { replace = false } = {}) {
  const isNewEntry = !replace && hash !== addressWith({});
  if (isNewEntry) {
    writeHistory("replaceState", location.href, { scrollY });
    writeHistory("pushState", hash);
  } else {
    writeHistory("replaceState", hash);
  }
  show(hash);
}

// All the letters of one search are one step of the history.
function goWhileTyping(field, hash) {
  go(hash, { replace: fieldBeingTyped === field });
  fieldBeingTyped = field;
}

function writeHistory(method, hash, state = {}) {
  try {
    history[method](state, "", hash);
  } catch {
    // A sandboxed frame, as some CI servers use, may refuse. The page works all the same.
  }
}

function show(hash) {
  address = parseAddress(hash);
  fieldBeingTyped = null;
  for (const part of pageParts) part.show();
}

// Shows the browser's address, after loading and after Back or Forward.
function arrive() {
  const { state } = history;
  show(location.hash);
  writeHistory("replaceState", location.href);
  if (!state) {
    // The entry is new: a link from outside, or a pasted address.
    scrollToSection();
  } else if ("scrollY" in state) {
    // The browser restores the position too, but Firefox does so before the list has its former height.
    scrollTo(0, state.scrollY);
  }
}

function scrollToSection() {
  const candidates = [asked("section"), ...pageParts.map((part) => part.section())];
  const section = byId(candidates.find(Boolean) ?? "");
  if (!section) return;
  section.scrollIntoView();
  if (!isDialogOpen()) section.focus({ preventScroll: true });
}

const isDialogOpen = () => Boolean(document.querySelector("dialog[open]"));

// Makes Esc, the Close button and a click beside a dialog make these changes to the address, which closes it.
function closeThroughAddress(dialog, changes, isWanted) {
  const leave = () => go(addressWith(changes));
  dialog.querySelector(".close").onclick = leave;
  dialog.onclick = (event) => {
    const isOnBackdrop = event.target === dialog;
    if (isOnBackdrop && getSelection().isCollapsed) leave();
  };
  dialog.onclose = () => {
    // Esc closes the dialog before the address has changed.
    if (!dialog.open && isWanted()) leave();
  };
}

// A link carries a whole address. One that names only a section keeps the reader's choices.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  const opensNewTab = event.ctrlKey || event.metaKey || event.shiftKey;
  if (!link || opensNewTab) return;
  event.preventDefault();
  if (!isDialogOpen()) lastFollowedLink = link;
  const hash = link.getAttribute("href");
  go(hash.includes("=") ? hash : addressWith({ section: hash.slice(1) }));
  if (!isDialogOpen()) scrollToSection();
});
document.addEventListener("submit", (event) => event.preventDefault());
addEventListener("popstate", arrive);
addEventListener("DOMContentLoaded", arrive); // By then every part has added itself.
