// The dialog that shows texts whole: those of one edge, of one node, or a single piece.

const MOST_UNFOLDED_TEXTS = 8;
const MOST_MARKS = 200; // Of one passage in one text.

// Returns the title, facts and pieces that the address asks for, or null if it asks for none that the block has.
function wantedTexts(block) {
  const source = block.nodes.find((node) => node.key === asked("from"));
  const target = block.nodes.find((node) => node.key === asked("to"));
  if (asked("text")) {
    const piece = block.pieces[Number(asked("text"))];
    return piece ? { title: nodeLabel(piece.holder), facts: [], pieces: [piece] } : null;
  }
  if (asked("from") && asked("to")) {
    const edge = block.edges.find((candidate) => candidate.source === source && candidate.target === target);
    if (!edge) return null;
    const title = [nodeLabel(source), arrow(), nodeLabel(target)];
    return { title, facts: [NODE_KINDS[source.kind].meaning], pieces: edge.pieces };
  }
  if (target) {
    const facts = [nodeFacts(target), ...(target.models ?? []), NODE_KINDS[target.kind].meaning];
    return { title: nodeLabel(target), facts, pieces: block.pieces.filter((piece) => piece.holder === target) };
  }
  if (source) {
    // For a tool, that is its calls as well as its results.
    const edges = block.edges.filter((edge) => touches(edge, source));
    const pieces = [...new Set(edges.flatMap((edge) => edge.pieces))].sort((first, second) => first.id - second.id);
    const receivers = edges.filter((edge) => edge.source === source).map((edge) => edge.target);
    const reach = receivers.length > 0 && `reached ${nameList(receivers)}`;
    return { title: nodeLabel(source), facts: [nodeFacts(source), reach, NODE_KINDS[source.kind].meaning], pieces };
  }
  return null;
}

// Returns the places to mark in a piece's text, in order: the passages of trails, and what the search finds.
function marksIn(piece, text, pattern) {
  const marks = [];
  for (const passage of piece.passages) {
    const className = piece.role === LEAK ? "leaked" : "";
    let start = text.indexOf(passage);
    for (let found = 0; start >= 0 && found < MOST_MARKS; found += 1) {
      marks.push({ start, end: start + passage.length, className });
      start = text.indexOf(passage, start + passage.length);
    }
  }
  const matches = pattern ? [...text.matchAll(pattern)] : [];
  for (const match of matches.slice(0, MOST_MARKS)) {
    marks.push({ start: match.index, end: match.index + match[0].length, className: "found" });
  }
  return marks.sort((first, second) => first.start - second.start);
}

function markedText(text, marks) {
  const parts = [];
  let position = 0;
  for (const { start, end, className } of marks) {
    if (end <= position) continue; // It lies inside the last mark.
    const markStart = Math.max(start, position);
    parts.push(text.slice(position, markStart), element("mark", { className }, text.slice(markStart, end)));
    position = end;
  }
  return element("pre", {}, parts, text.slice(position));
}

function pieceHeading(piece) {
  const holder = element("b", {}, isolated(nodeName(piece.holder)));
  const when = piece.isFromBefore ? "before this block" : `request ${piece.request}`;
  const verbs = { received: "received", wrote: "wrote its", sent: "was sent" };
  const leakTag = piece.role === LEAK && span("tag leaked", "leak");
  return [holder, ` ${verbs[piece.action]} ${piece.place}`, span("quiet", when), leakTag];
}

function pieceEntry(piece, pattern, isOneOfFew) {
  const text = pieceText(piece);
  const marks = marksIn(piece, text, pattern);
  const summary = element("summary", {}, pieceHeading(piece), span("preview", opening(text, 200)));
  const sources = piece.action !== "wrote" && piece.sources.length > 0 && aside("From ", piece.sources.map(nodeLink));
  return element(
    "details",
    { className: `piece ${piece.action}`, open: isOneOfFew || marks.length > 0 },
    summary,
    piece.unreadable && element("p", { className: "remark" }, `It holds ${piece.unreadable}, which cannot be read.`),
    cutNotice(piece),
    text.trim() ? markedText(text, marks) : aside("There is no text."),
    sources,
  );
}

function fillTexts({ title, facts, pieces }) {
  const pattern = searchPattern(asked("find"));
  const entries = pieces.map((piece) => pieceEntry(piece, pattern, pieces.length <= MOST_UNFOLDED_TEXTS));
  byId("texts-title").replaceChildren(span("ends", title));
  byId("texts-facts").textContent = joined([plural(pieces.length, "text"), ...facts]);
  byId("texts-body").replaceChildren(div("", entries));
}
