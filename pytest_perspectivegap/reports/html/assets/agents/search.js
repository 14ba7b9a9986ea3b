// The search that answers "who received this text?".

const CONTEXT_LENGTH = 60;
const MOST_QUERY_LENGTH = 2000; // A browser refuses a pattern that is much longer.
const MOST_LISTED_BLOCKS = 5;
const HAS_MASKED_TEXT = blockData.lines.some((line) => line.includes("[redacted]"));

// Returns a pattern for one character as a text may spell it: itself, or its escape inside JSON.
function characterPattern(character) {
  if (/^\w$/.test(character)) return character;
  const codes = character.split("").map((unit) => unit.charCodeAt(0).toString(16).padStart(4, "0"));
  const itself = codes.map((code) => `\\u${code}`).join("");
  const escaped = codes.map((code) => `\\\\u${code}`).join("");
  // JSON puts a backslash before a quotation mark, a backslash or a slash.
  return `(?:\\\\?${itself}|${escaped})`;
}

// Returns a pattern that finds the words in their order, whatever their case and the spacing between them.
function searchPattern(query) {
  const words = query.slice(0, MOST_QUERY_LENGTH).split(/\s+/).filter(Boolean);
  if (words.length === 0) return null;
  const wordPatterns = words.map((word) => [...word].map(characterPattern).join(""));
  return new RegExp(wordPatterns.join("(?:\\s|\\\\[nrt])+"), "gi");
}

// Returns a function that lists the received pieces of a block which hold the pattern. Equal texts are read once.
function pieceFinder(pattern) {
  const holdsByText = new Map();
  const holds = (piece) => {
    if (!holdsByText.has(piece.text)) holdsByText.set(piece.text, pieceText(piece).search(pattern) >= 0);
    return holdsByText.get(piece.text);
  };
  return (block) => receivedPieces(block).filter(holds);
}

const receivedPieces = (block) => ownPieces(block).filter((piece) => piece.action !== "wrote");

function quotationOf(piece, pattern) {
  const text = pieceText(piece);
  const match = text.matchAll(pattern).next().value;
  const start = Math.max(0, match.index - CONTEXT_LENGTH);
  const matchEnd = match.index + match[0].length;
  const end = matchEnd + CONTEXT_LENGTH;
  return {
    before: (start > 0 ? "…" : "") + text.slice(start, match.index),
    passage: match[0],
    after: text.slice(matchEnd, end) + (end < text.length ? "…" : ""),
  };
}

function receiverEntry(pieces, pattern) {
  const [first] = pieces;
  const more = pieces.length > 1 && `, and in ${plural(pieces.length - 1, "more text")}`;
  return element(
    "li",
    {},
    div("ends", first.sources.map(nodeLink), arrow(), nodeLink(first.holder), wholeTextLink(first)),
    element("p", {}, `In ${first.place}, in request ${first.request}`, more, "."),
    quotationBlock(quotationOf(first, pattern), "found"),
  );
}

// Says what the search did not cover, so that "not found" is never taken for "never received".
function searchLimits(block, query) {
  const pieces = receivedPieces(block);
  const limits = ["The search is word for word, so it does not find a text that was reworded."];
  if (query.length > MOST_QUERY_LENGTH) limits.push(`It used the first ${count(MOST_QUERY_LENGTH)} characters.`);
  if (HAS_MASKED_TEXT) limits.push("It cannot find keys and other credentials, which are masked.");
  const cutCount = pieces.filter((piece) => piece.cut).length;
  if (cutCount) limits.push(`It covers only the start of ${plural(cutCount, "long text")}.`);
  const unreadableCount = pieces.filter((piece) => piece.unreadable).length;
  if (unreadableCount) limits.push(`It cannot read ${plural(unreadableCount, "attachment")}, such as images.`);
  if (block.problems.length) limits.push("Some requests may not have been seen.");
  return aside(limits.join(" "));
}

function otherBlocksWith(findPieces, shownBlock) {
  const others = blocks.filter((block) => block !== shownBlock && findPieces(block).length > 0);
  if (others.length === 0) return null;
  const entries = others.map((block) => {
    const receivers = [...new Set(findPieces(block).map((piece) => piece.holder))];
    const href = addressWith({ test: block.title, section: "find" });
    const link = element("a", { className: "id", href }, block.title);
    return element("li", {}, link, `: ${nameList(receivers)}`);
  });
  const title = element("summary", {}, `Also found in ${plural(others.length, "other test")}`);
  const properties = { className: "elsewhere", open: others.length <= MOST_LISTED_BLOCKS };
  return element("details", properties, title, element("ul", {}, entries));
}

function fillSearch(block, query) {
  const field = byId("find-text");
  if (field.value !== query) field.value = query; // Setting the same value would move the cursor to the end.
  const pattern = searchPattern(query);
  if (!pattern) {
    byId("find-answer").replaceChildren();
    byId("find-results").replaceChildren();
    return;
  }

  const findPieces = pieceFinder(pattern);
  const piecesByReceiver = groupBy(findPieces(block), (piece) => piece.holder);
  const receivers = piecesByReceiver.map(([piece]) => piece.holder);
  const others = picture.receivers.filter((node) => !receivers.includes(node));
  let answer = ["Not found in anything that was received."];
  if (receivers.length) {
    answer = ["Received by ", element("b", {}, nameList(receivers)), "."];
    if (others.length) answer.push(span("others", ` Not found in what ${nameList(others)} received.`));
  }
  byId("find-answer").replaceChildren(...answer);

  const entries = piecesByReceiver.map((pieces) => receiverEntry(pieces, pattern));
  const hits = element("ul", { className: "hits" }, entries);
  const results = div("", hits, searchLimits(block, query), otherBlocksWith(findPieces, block));
  byId("find-results").replaceChildren(results);
}
