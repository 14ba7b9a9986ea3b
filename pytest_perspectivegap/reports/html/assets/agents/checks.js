// The checks of a block, each with its verdict and, for a leak, the steps by which the text got there.

const CHECK_VERDICTS = {
  passed: { tone: "good", sign: "✓", name: "Passed", lead: ": " },
  failed: { tone: "bad", sign: "✕", name: "Failed", lead: ": expected that " },
  "cannot tell": { tone: "open", sign: "?", name: "Cannot tell", lead: " whether " },
};
const MOST_UNFOLDED_LEAKS = 2;
const MOST_LISTED_PASSES = 5;

function stepEntry(step, isLast) {
  const { edge, piece, quotation } = step;
  const ends = edge ? [nodeLink(edge.source), arrow(), nodeLink(edge.target)] : nodeLink(piece.holder);
  return element(
    "li",
    { className: isLast ? "last" : "" },
    div("ends", ends, wholeTextLink(piece)),
    element("p", {}, step.sentence, piece.isFromBefore && " That was before this block."),
    quotation && quotationBlock(quotation, isLast ? "leaked" : ""),
    quotation?.encoded && aside("The text holds this in another spelling or encoding."),
  );
}

function routeList(route, index) {
  const steps = route.map((step) => stepEntry(step, step === route.at(-1)));
  const list = element("ol", { className: "trail" }, steps);
  return index === 0 ? list : folded("Some of it also got there by another route", list);
}

// A check with one leak shows its steps at once. Of several leaks, each has a line that unfolds.
function leakEntry(leak, { isOnly, isUnfolded }) {
  const steps = leak.routes.flat();
  const receiver = steps.at(-1).piece.holder;
  let entry;
  if (isOnly && isUnfolded) {
    entry = div("leak-entry", leak.routes.map(routeList));
  } else {
    const name = element("b", {}, isolated(nodeName(receiver)));
    const title = element("summary", {}, name, ` received: ${leak.subject}`);
    entry = element("details", { className: "leak-entry", open: isUnfolded }, title, leak.routes.map(routeList));
  }
  const pathEdges = steps.filter((step) => step.onPath && step.edge).map((step) => step.edge);
  highlightWhileOn(entry, () => highlight(pathEdges));
  return entry;
}

function verdictHead(verdict, title) {
  const { sign, name, lead } = CHECK_VERDICTS[verdict];
  const signElement = element("span", { className: "sign", ariaHidden: "true" }, sign);
  const verdictName = element("b", { className: "verdict" }, name);
  return div("check-head", signElement, element("p", {}, verdictName, lead, title));
}

function checkEntry(check, unfoldedLeaks) {
  const isOnly = check.leaks.length === 1;
  return element(
    "li",
    { className: `check ${CHECK_VERDICTS[check.verdict].tone}` },
    verdictHead(check.verdict, isolated(check.claim)),
    check.leaks.map((leak) => leakEntry(leak, { isOnly, isUnfolded: unfoldedLeaks.includes(leak) })),
    check.message && element("pre", { className: "log" }, check.message),
  );
}

function problemsEntry(problems) {
  const head = verdictHead("cannot tell", "this is all that the agents received");
  const messages = problems.map((problem) => element("pre", { className: "log" }, problem));
  return element("li", { className: "check open" }, head, messages);
}

function fillChecks(block) {
  const leaks = block.checks.flatMap((check) => check.leaks);
  const unfoldedLeaks = leaks.slice(0, leaks.length > MOST_UNFOLDED_LEAKS ? 1 : MOST_UNFOLDED_LEAKS);
  const entriesOf = (checks) => checks.map((check) => checkEntry(check, unfoldedLeaks));
  const passed = block.checks.filter((check) => check.verdict === "passed");
  const notPassed = block.checks.filter((check) => check.verdict !== "passed");
  const furtherPassed = passed.slice(MOST_LISTED_PASSES);
  const list = element(
    "ul",
    {},
    block.problems.length > 0 && problemsEntry(block.problems),
    entriesOf(notPassed),
    entriesOf(passed.slice(0, MOST_LISTED_PASSES)),
  );
  const further = element("ul", {}, entriesOf(furtherPassed));
  byId("checks").replaceChildren(list);
  if (furtherPassed.length) byId("checks").append(folded(`${count(furtherPassed.length)} more passed`, further));
  // A check that passed on part of the story proves nothing, so it is not green.
  byId("checks").classList.toggle("in-doubt", block.problems.length > 0);
  byId("no-checks").hidden = block.checks.length > 0 || block.problems.length > 0;
}
