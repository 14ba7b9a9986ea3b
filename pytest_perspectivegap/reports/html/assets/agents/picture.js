// The picture of a block. What gives text stands on the left, and the agents and hosts on the right, in the order of
// their first requests. So the picture only grows downwards, and no arrow crosses a box, however many there are.
//
// The boxes are links that the browser lays out. The arrows are drawn between them afterwards, and again on a resize.

const MOST_ROOMY_ROWS = 7; // With more boxes in a column, each has one line.
const MOST_BOLD_EDGES = 30; // With more edges, those that have nothing to do with a leak are drawn faintly.
const MOST_SEPARATE_ENDS = 4; // With more arrows at one side of a box, they meet in its middle.
const ARROW_LENGTH = 7;
const LEAST_BEND = 20;

let picture = null;

function isDrawn(edge) {
  if (edge.role) return true;
  // The trail shows by which way this text came, and a second arrow would suggest a direct one.
  if (edge.holdsLeak && edge.pieces.every((piece) => piece.role === LEAK)) return false;
  // Every agent has a system prompt, so those arrows would say nothing.
  return edge.source.kind !== "application" || edge.target.kind === "host";
}

// Orders the left column so that each box is near those that it is joined to.
function giversInOrder(nodes, edges, receivers) {
  const rowsByGiver = new Map();
  for (const { source, target } of edges) {
    const [giver, receiver] = isReceiver(source) ? [target, source] : [source, target];
    if (isReceiver(giver)) continue;
    if (!rowsByGiver.has(giver)) rowsByGiver.set(giver, []);
    rowsByGiver.get(giver).push(receivers.indexOf(receiver));
  }
  const meanRow = (giver) => {
    const rowsOfGiver = rowsByGiver.get(giver);
    return rowsOfGiver.reduce((sum, row) => sum + row) / rowsOfGiver.length;
  };
  const tools = nodes.filter((node) => node.kind === "tool" && rowsByGiver.has(node));
  const others = nodes.filter((node) => node.kind !== "tool" && rowsByGiver.has(node));
  return [...others, ...tools.sort((first, second) => meanRow(first) - meanRow(second))];
}

function nodeFacts(node) {
  if (node.kind !== "agent") return NODE_KINDS[node.kind].noun;
  if (node.requests === undefined) return "no request in this block";
  return joined([plural(node.requests, "request"), node.ignored && "ignored"]);
}

function nodeBox(node) {
  const box = textsLink(nodeTexts(node), `node ${node.kind}`, nodeLabel(node), small(nodeFacts(node)));
  box.title = `${nodeName(node)}: ${nodeFacts(node)}`;
  if (node.mistakes.has("leaked")) {
    box.classList.add("got-leak");
    box.append(span("flag", "leak"));
  } else if (node.mistakes.has("missing")) {
    box.classList.add("lacks-text");
    box.append(span("flag", "lacks a text"));
  }
  highlightWhileOn(box, () => highlight(picture.edgesByNode.get(node)));
  return box;
}

// Calls `start` when the pointer or the keyboard's focus comes to an element, and ends the highlight when it leaves.
function highlightWhileOn(target, start) {
  target.addEventListener("pointerenter", start);
  target.addEventListener("focusin", (event) => event.target.matches(":focus-visible") && start());
  target.addEventListener("pointerleave", () => highlight(null));
  target.addEventListener("focusout", () => highlight(null));
}

// Fades all but these edges and their boxes. With null, nothing is faded.
function highlight(edges) {
  const kept = new Set();
  for (const edge of edges ?? []) kept.add(edge).add(edge.source).add(edge.target);
  for (const [part, shape] of [...picture.boxes, ...picture.arrows]) {
    shape.classList.toggle("faded", kept.size > 0 && !kept.has(part));
    shape.classList.toggle("lit", kept.has(part));
  }
}

function fillPicture(block) {
  const edges = block.edges.filter(isDrawn);
  const edgesByNode = new Map(block.nodes.map((node) => [node, edges.filter((edge) => touches(edge, node))]));
  const isInPicture = (node) => node.requests > 0 || node.mistakes.size > 0 || edgesByNode.get(node).length > 0;
  const nodes = block.nodes.filter(isInPicture);
  const receivers = ["agent", "host"].flatMap((kind) => nodes.filter((node) => node.kind === kind));
  const givers = giversInOrder(nodes, edges, receivers);

  const boxes = new Map([...givers, ...receivers].map((node) => [node, nodeBox(node)]));
  const canvas = svgElement("svg", { class: "arrows", "aria-hidden": "true" });
  const column = (columnNodes) => div("nodes", columnNodes.map((node) => boxes.get(node)));
  const frame = byId("picture");
  frame.replaceChildren(canvas, column(givers), column(receivers));
  frame.classList.toggle("compact", Math.max(givers.length, receivers.length) > MOST_ROOMY_ROWS);
  frame.classList.toggle("dense", edges.length > MOST_BOLD_EDGES);
  byId("no-agents").hidden = boxes.size > 0;

  picture = { edges, edgesByNode, receivers, boxes, canvas, arrows: new Map() };
  frame.classList.toggle("has-arcs", edges.some(isArc));
  drawArrows();
  for (const entry of byId("picture-legend").children) {
    entry.hidden = !canvas.querySelector(`.${entry.dataset.role}`);
  }
  byId("picture-legend").hidden = !edges.some((edge) => edge.role);
}

const joinsReceivers = (edge) => isReceiver(edge.source) && isReceiver(edge.target);

// Between neighbours in the right column an arrow goes straight, where the boxes leave room. Any other bends round.
function isArc(edge) {
  if (!joinsReceivers(edge)) return false;
  const distance = picture.receivers.indexOf(edge.source) - picture.receivers.indexOf(edge.target);
  return Math.abs(distance) !== 1 || byId("picture").classList.contains("compact");
}

// Returns each box's sides by its node, in pixels from the picture's corner, and the picture's `width` and `height`.
function measureBoxes() {
  const origin = byId("picture").getBoundingClientRect();
  const bounds = Object.assign(new Map(), { width: origin.width, height: origin.height });
  for (const [node, box] of picture.boxes) {
    const { left, top, width, height } = box.getBoundingClientRect();
    const x = left - origin.left;
    const y = top - origin.top;
    bounds.set(node, { left: x, right: x + width, top: y, bottom: y + height, middle: y + height / 2 });
  }
  return bounds;
}

// Returns the point at which the arrows between `node` and `other` touch the box of `node`.
// Both directions share it, so that a call and its result make one line with two heads.
function endPoint(node, other, bounds) {
  const box = bounds.get(node);
  const usesLeftSide = isReceiver(node) && !isReceiver(other);
  const neighbours = new Set();
  for (const edge of picture.edgesByNode.get(node)) {
    const neighbour = edge.source === node ? edge.target : edge.source;
    const isStraight = joinsReceivers(edge) && !isArc(edge);
    if (isReceiver(neighbour) === isReceiver(other) && !isStraight) neighbours.add(neighbour);
  }
  let y = box.middle;
  if (neighbours.size <= MOST_SEPARATE_ENDS) {
    const inOrder = [...neighbours].sort((first, second) => bounds.get(first).top - bounds.get(second).top);
    if (isReceiver(node) && isReceiver(other)) {
      // Arcs nest, and do not cross, if the shortest upward one is at the top and the shortest downward one below.
      const above = inOrder.filter((neighbour) => bounds.get(neighbour).top < box.top);
      const below = inOrder.slice(above.length);
      inOrder.splice(0, inOrder.length, ...above.reverse(), ...below.reverse());
    }
    const share = (inOrder.indexOf(other) + 1) / (inOrder.length + 1);
    y = box.top + share * (box.bottom - box.top);
  }
  return { x: usesLeftSide ? box.left : box.right, y };
}

// Returns where an arrow starts and ends, and the x towards which it bends. A straight arrow has none.
function courseOf(edge, bounds) {
  if (joinsReceivers(edge) && !isArc(edge)) {
    const source = bounds.get(edge.source);
    const target = bounds.get(edge.target);
    const x = (source.left + source.right) / 2;
    if (source.top < target.top) return { start: { x, y: source.bottom }, tip: { x, y: target.top } };
    return { start: { x, y: source.top }, tip: { x, y: target.bottom } };
  }
  const start = endPoint(edge.source, edge.target, bounds);
  const tip = endPoint(edge.target, edge.source, bounds);
  if (!isArc(edge)) return { start, tip, bendX: (start.x + tip.x) / 2 };
  // A longer arc bends further, so that arcs nest. A curve reaches three quarters of the way to its control points.
  const room = (bounds.width - start.x - ARROW_LENGTH) / 0.75;
  const share = Math.abs(tip.y - start.y) / bounds.height;
  return { start, tip, bendX: start.x + LEAST_BEND + share * (room - LEAST_BEND) };
}

// Returns an arrow's line, which stops short of its head, and the angle at which the head points.
function lineOf({ start, tip, bendX }, hasHeadAtStart) {
  const startGap = hasHeadAtStart ? ARROW_LENGTH : 0;
  if (bendX === undefined) {
    const down = Math.sign(tip.y - start.y);
    return { line: `M${start.x} ${start.y + down * startGap}V${tip.y - down * ARROW_LENGTH}`, angle: 90 * down };
  }
  const startX = start.x + Math.sign(bendX - start.x) * startGap;
  const endX = tip.x + Math.sign(bendX - tip.x) * ARROW_LENGTH;
  const line = `M${startX} ${start.y}C${bendX} ${start.y} ${bendX} ${tip.y} ${endX} ${tip.y}`;
  return { line, angle: bendX < tip.x ? 0 : 180 };
}

function arrowShape(edge, bounds) {
  const course = courseOf(edge, bounds);
  const { tip } = course;
  const opposite = picture.edgesByNode.get(edge.source).find((candidate) => candidate.source === edge.target);
  const { line, angle } = lineOf(course, Boolean(opposite));
  // Opposite arrows share a line. A plain one must not show through the dashes of one that leads to a leak.
  const lineClass = opposite?.role && !edge.role ? "reach" : "line";
  const length = edge.role === LEAK ? ARROW_LENGTH + 3 : ARROW_LENGTH + 1;
  const head = svgElement("path", {
    class: "head",
    d: `M0 0l${-length} ${-length / 2}v${length}Z`,
    transform: `translate(${tip.x} ${tip.y}) rotate(${angle})`,
  });
  const title = `${nodeName(edge.source)} to ${nodeName(edge.target)}: ${plural(edge.pieces.length, "text")}`;
  const shape = svgElement(
    "g",
    { class: `edge ${edge.role ?? "flow"}${edge.isGuess ? " guess" : ""}` },
    svgElement("title", {}, title),
    svgElement("path", { class: "reach", d: line }), // A wide, unseen line that is easier to click.
    svgElement("path", { class: lineClass, d: line }),
    head,
  );
  // Of a tool's line with two heads, the results are what a reader wants, and its box has the calls too.
  const opened = edge.target.kind === "tool" && opposite ? opposite : edge;
  shape.onclick = () => go(textsAddress(edgeTexts(opened)));
  return shape;
}

function drawArrows() {
  const bounds = measureBoxes();
  // A leak is drawn last, and so on top.
  const inOrder = [undefined, ON_PATH, LEAK].flatMap((role) => picture.edges.filter((edge) => edge.role === role));
  picture.arrows = new Map(inOrder.map((edge) => [edge, arrowShape(edge, bounds)]));
  picture.canvas.replaceChildren(...picture.arrows.values());
}

new ResizeObserver(() => picture && drawArrows()).observe(byId("picture"));
