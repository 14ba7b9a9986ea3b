// Keeps the block on show, its search and the dialog of texts in step with the address.

const textsDialog = byId("texts");
let shownBlock = null;
let shownQuery = null;

const wantedBlock = () => blocks.find((block) => block.title === asked("test")) ?? blocks[0];

function showAgents() {
  const block = wantedBlock();
  const isAnotherBlock = block !== shownBlock;
  if (isAnotherBlock) fillBlock(block);
  if (isAnotherBlock || asked("find") !== shownQuery) fillSearch(block, asked("find"));
  shownBlock = block;
  shownQuery = asked("find");

  const isUnknownTest = asked("test") && asked("test") !== block.title;
  const notice = `This report has no watched test “${asked("test")}”. The link may be for another report.`;
  byId("agents-notice").textContent = isUnknownTest ? notice : "";

  const texts = wantedTexts(block);
  if (texts) openTexts(texts);
  else if (textsDialog.open) closeTexts();
}

function fillBlock(block) {
  byId("block-title").textContent = block.title;
  for (const link of document.querySelectorAll("#tests a")) {
    link.ariaCurrent = String(parseAddress(link.hash).get("test") === block.title);
  }
  fillPicture(block);
  fillChecks(block);
  fillSources(block);
}

function openTexts(texts) {
  fillTexts(texts);
  if (!textsDialog.open) textsDialog.showModal();
  const body = byId("texts-body");
  body.focus();
  body.scrollTop = 0;
  const firstMark = body.querySelector("mark.found") ?? body.querySelector("mark");
  const isOutOfView = firstMark?.getBoundingClientRect().bottom > body.getBoundingClientRect().bottom;
  if (isOutOfView) firstMark.scrollIntoView({ block: "center" });
}

function closeTexts() {
  textsDialog.close();
  lastFollowedLink?.focus({ preventScroll: true });
}

byId("find-text").oninput = ({ target: field }) => {
  goWhileTyping(field, addressWith({ find: field.value, section: "" }));
};
closeThroughAddress(textsDialog, NO_TEXTS, () => wantedTexts(shownBlock));
for (const part of document.querySelectorAll(".needs-agents-script")) part.hidden = false;

pageParts.push({
  show: showAgents,
  section: () => (asked("find") && "find") || (asked("test") && "agents"),
});
