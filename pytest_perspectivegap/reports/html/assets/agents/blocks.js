// The watched blocks, as blocks.py writes them, and how their nodes and texts are named and linked.
//
// A node is an agent, a tool, a host, the user's input or the application. A piece is one text that a node received or
// wrote, and an edge lists the pieces that went from one node to another.

const blockData = JSON.parse(byId("block-data").textContent);
const { blocks } = blockData;

const NODE_KINDS = {
  input: {
    name: "User’s input",
    noun: "user messages",
    meaning: "User messages with no other known source: the user’s own words, or a task that the application wrote.",
    icon: "M8 7.5a2.75 2.75 0 1 0 0-5.5a2.75 2.75 0 0 0 0 5.5ZM2.5 14a5.5 4.25 0 0 1 11 0",
  },
  application: {
    name: "Application",
    noun: "its own text",
    meaning: "System prompts, tools’ descriptions, settings, and requests to hosts with no other known source.",
    icon: "M5.5 4L1.5 8l4 4M10.5 4l4 4l-4 4",
  },
  tool: { noun: "tool", icon: "M9 1.5L3 9h4.5L7 14.5L13 7H8.5Z" },
  agent: { noun: "agent", icon: "M2 5h12v8.5H2ZM8 5V2M5.75 8.25v2M10.25 8.25v2" },
  host: {
    noun: "host",
    meaning: "Requests outside any conversation, such as those of tools.",
    icon: "M8 1.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 0 0 0-13ZM1.5 8h13M8 1.5c-3.5 3.5-3.5 9.5 0 13c3.5-3.5 3.5-9.5 0-13",
  },
};

// What an edge or a piece has to do with a leak.
const LEAK = "leak"; // The text arrived here, where it must not.
const ON_PATH = "on-path"; // The text passed through here on its way.

const pieceText = (piece) => storedText(blockData, piece.text);
const nodeName = (node) => NODE_KINDS[node.kind].name ?? node.name;
const isReceiver = (node) => node.kind === "agent" || node.kind === "host";
const touches = (edge, node) => edge.source === node || edge.target === node;
const ownPieces = (block) => block.pieces.filter((piece) => !piece.isFromBefore);
const nameList = (nodes) => new Intl.ListFormat("en").format(nodes.map(nodeName));

// Replaces the indexes in a block by what they refer to, and notes each leak on its nodes, edges and pieces.
function linkUp(block) {
  const { nodes, edges, pieces } = block;
  for (const node of nodes) {
    node.key = node.name ? `${node.kind}:${node.name}` : node.kind;
    node.mistakes = new Set();
  }
  for (const [id, piece] of pieces.entries()) {
    Object.assign(piece, { id, holder: nodes[piece.holder], sources: [], passages: new Set() });
    piece.isFromBefore = id < block.firstPiece;
  }
  for (const edge of edges) {
    edge.source = nodes[edge.source];
    edge.target = nodes[edge.target];
    edge.pieces = edge.pieces.map((id) => pieces[id]);
    for (const piece of edge.pieces) piece.sources.push(edge.source);
  }
  for (const check of block.checks) {
    for (const [kind, nodeIndex] of check.blamed) nodes[nodeIndex].mistakes.add(kind);
    for (const route of check.leaks.flatMap((leak) => leak.routes)) linkUpRoute(block, route);
  }
}

function linkUpRoute(block, route) {
  for (const step of route) {
    step.piece = block.pieces[step.piece];
    step.edge = block.edges[step.edge];
    if (step.quotation && !step.quotation.encoded) step.piece.passages.add(step.quotation.passage);
    if (step.edge && step.onPath) {
      step.edge.role ??= ON_PATH;
      step.edge.isGuess = step.guess && step.edge.isGuess !== false; // One step that is certain settles it.
    }
  }
  const lastStep = route.at(-1);
  lastStep.piece.role = LEAK;
  if (lastStep.edge) lastStep.edge.role = LEAK;
  // A text that an agent passed on word for word also counts as having come from its first source.
  const origin = route[0].edge?.source;
  for (const edge of block.edges) {
    if (edge.source === origin && edge.pieces.includes(lastStep.piece)) edge.holdsLeak = true;
  }
}
blocks.forEach(linkUp);

// Addresses that open the dialog of texts: see `wantedTexts`.
const NO_TEXTS = { from: "", to: "", text: "" };
const textsAddress = (wanted) => addressWith({ ...NO_TEXTS, section: "", ...wanted });
const edgeTexts = (edge) => ({ from: edge.source.key, to: edge.target.key });
const nodeTexts = (node) => (isReceiver(node) ? { to: node.key } : { from: node.key });
const pieceTexts = (piece) => ({ text: String(piece.id) });

// Makes a link that opens texts. Its address is made anew when it is used, since the search may have changed by then.
function textsLink(wanted, className, ...children) {
  const link = element("a", { className, href: textsAddress(wanted) }, ...children);
  link.onclick = () => link.setAttribute("href", textsAddress(wanted));
  return link;
}

function svgElement(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function nodeIcon(node) {
  const shape = svgElement("path", { d: NODE_KINDS[node.kind].icon });
  return svgElement("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, shape);
}

// A name such as flight_booking_agent may wrap between its parts.
function breakableName(node) {
  const parts = nodeName(node).split(/(?<=[_./])/);
  return isolated(parts.map((part) => [part, element("wbr")]));
}

const nodeLabel = (node) => span(`label ${node.kind}`, nodeIcon(node), breakableName(node));
const nodeLink = (node) => textsLink(nodeTexts(node), "chip", nodeLabel(node));
const wholeTextLink = (piece) => textsLink(pieceTexts(piece), "whole", "Whole text");
const arrow = () => span("arrow", element("span", { ariaHidden: "true" }, "→"), span("unseen", " to "));

// Shows a passage between the words around it.
function quotationBlock({ before, passage, after }, className) {
  const marked = element("mark", { className }, passage);
  return element("blockquote", {}, before, marked, after);
}
