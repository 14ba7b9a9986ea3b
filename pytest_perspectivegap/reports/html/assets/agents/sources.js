// The grid of a block: a row for each source, a column for each agent or host, and a cell that opens the texts.

const SOURCE_ORDER = ["input", "application", "tool", "agent"];
const MOST_COLUMNS_WITH_TEXT = 5; // With more, a cell has room only for its count.
const ROLE_NAMES = { [LEAK]: "leak", [ON_PATH]: "on the way to a leak" };
const ARROW_KEYS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

function sourceCell(edge, showsText) {
  if (!edge) {
    const dot = element("span", { className: "none", ariaHidden: "true" }, "·");
    return element("td", {}, dot, span("unseen", "none"));
  }
  const role = edge.holdsLeak ? LEAK : edge.role;
  const shownPiece = edge.pieces.find((piece) => piece.role === LEAK) ?? edge.pieces[0];
  const link = textsLink(
    edgeTexts(edge),
    `flow-cell ${role ?? ""}`,
    span("amount", role === LEAK ? "✕" : count(edge.pieces.length)),
    showsText && span("preview", opening(pieceText(shownPiece), 140)),
  );
  const description = joined([plural(edge.pieces.length, "text"), ROLE_NAMES[role]]);
  link.title = `${nodeName(edge.source)} to ${nodeName(edge.target)}: ${description}`;
  link.ariaLabel = link.title;
  link.tabIndex = -1;
  return element("td", {}, link);
}

function fillSources(block) {
  const edges = block.edges.filter((edge) => isReceiver(edge.target));
  const targets = new Set(edges.map((edge) => edge.target));
  const receivers = picture.receivers.filter((node) => targets.has(node));
  const showsText = receivers.length <= MOST_COLUMNS_WITH_TEXT;

  const rank = ([{ source }]) => SOURCE_ORDER.indexOf(source.kind) * block.nodes.length + block.nodes.indexOf(source);
  const edgesBySource = groupBy(edges, (edge) => edge.source).sort((first, second) => rank(first) - rank(second));
  const bodyRows = edgesBySource.map((rowEdges) => {
    const edgeTo = (receiver) => rowEdges.find((edge) => edge.target === receiver);
    const cells = receivers.map((receiver) => sourceCell(edgeTo(receiver), showsText));
    return element("tr", {}, element("th", { scope: "row" }, nodeLabel(rowEdges[0].source)), cells);
  });
  const heads = receivers.map((node) => element("th", { scope: "col", title: nodeName(node) }, nodeLabel(node)));
  const table = byId("source-grid");
  table.className = showsText ? "with-text" : "counts";
  table.tHead.replaceChildren(element("tr", {}, element("th", { scope: "col" }, "From"), heads));
  table.tBodies[0].replaceChildren(...bodyRows);
  byId("sources").hidden = edges.length === 0;

  // The grid is one stop for the Tab key, and the arrow keys move inside it.
  const firstStop = table.querySelector(`.${LEAK}`) ?? table.querySelector("a");
  if (firstStop) firstStop.tabIndex = 0;
}

function moveInGrid(event) {
  if (!Object.hasOwn(ARROW_KEYS, event.key) || event.altKey || event.metaKey) return;
  event.preventDefault();
  const [rowStep, columnStep] = ARROW_KEYS[event.key];
  const table = byId("source-grid");
  let cell = event.target.closest("td");
  // Empty cells are passed over.
  do {
    cell = table.rows[cell.parentNode.rowIndex + rowStep]?.cells[cell.cellIndex + columnStep];
  } while (cell && !cell.querySelector("a"));
  cell?.querySelector("a").focus();
}

function rememberGridStop(event) {
  for (const link of byId("source-grid").querySelectorAll("[tabindex='0']")) link.tabIndex = -1;
  event.target.tabIndex = 0;
}

// The head of a long grid can stay in view only while the grid need not scroll sideways.
function fitGrid() {
  const frame = byId("source-grid").parentNode;
  frame.classList.toggle("scroll", byId("source-grid").offsetWidth > frame.clientWidth);
}

const gridSizes = new ResizeObserver(fitGrid);
gridSizes.observe(byId("source-grid"));
gridSizes.observe(byId("sources"));
byId("source-grid").addEventListener("keydown", moveInGrid);
byId("source-grid").addEventListener("focusin", rememberGridStop);
