// Search: an item matches if each word is in what the list shows of it, or in any side's texts.

const SUITE_TEST = "perspectivegap::test_strict_pass";
const NODE_ID = /(\S+::[^\s[]+)\[(.+?)\](?=\s|$|['"])/;

let lowerCaseLines;

function shownWords(item) {
  const answers = sides.map((side) => side.answers[item.place]).filter(Boolean);
  return [
    [item.key, item.topology, data.names.tasks[item.task], item.repeat && `repeat ${item.repeat}`, item.roleChanges],
    baseline && CHANGES_SINCE_BASELINE[changeOf(item, lastRun, baseline)],
    answers.map((answer) => [
      [answer.outcome, OUTCOMES[answer.outcome], mistakesOf(answer), modesOf(answer), answer.formatError],
      [answer.notes && "scorer's note", answer.notes, data.evaluations[answer.evaluation]?.roles],
    ]),
  ];
}

function storedTexts(item) {
  const answers = sides.map((side) => side.answers[item.place]).filter(Boolean);
  const evaluations = answers.map((answer) => data.evaluations[answer.evaluation]).filter(Boolean);
  const passages = [
    answers.map(({ response, reasoning, error, explanation }) => [response, reasoning, error, explanation]),
    evaluations.map(({ fragments, background }) => [fragments, background]),
  ];
  const evidence = answers.flatMap((answer) => answer.marks ?? []).map((mark) => mark[3]);
  return [...passages.flat(3).map((passage) => passage?.text), ...evidence].filter((text) => text !== undefined);
}

function searchable(item) {
  return (item.searchable ??= {
    shown: [...new Set(shownWords(item).flat(Infinity))].filter(Boolean).join("\n").toLowerCase(),
    texts: [...new Set(storedTexts(item))],
  });
}

// Texts share their lines, so each line is read once however many runs hold it.
function wordTest(word) {
  lowerCaseLines ??= data.lines.map((line) => line.toLowerCase());
  const inLine = lowerCaseLines.map((line) => line.includes(word));
  const inText = (text) => data.texts[text].some((line) => inLine[line]);
  return (item) => searchable(item).shown.includes(word) || searchable(item).texts.some(inText);
}

// pytest escapes ids that are not ASCII, puts a test's other parameters beside the item's id, and prints paths
// relative to the folder that it was started in.
function nodeIdTest(name, escaped) {
  const character = (escape) => String.fromCodePoint(parseInt(escape.slice(2), 16));
  const unescaped = (text) => text.replace(/\\x[\da-f]{2}|\\u[\da-f]{4}|\\U000[\da-f]{5}/g, character);
  const withoutFolders = (test) => test.replace(/^[^:]*\/|^['"]/, "");
  const parameters = unescaped(escaped);
  return (item) => {
    const others = parameters.replace(item.id, "").replace(/^-+|-+$/g, "");
    const test = withoutFolders(name) + (others && `[${others}]`);
    return parameters.includes(item.id) && test === withoutFolders(unescaped(item.test ?? SUITE_TEST));
  };
}

function searchTest(query) {
  const nodeId = query.match(NODE_ID);
  const isNode = nodeId && nodeIdTest(nodeId[1], nodeId[2]);
  if (isNode && items.some(isNode)) return isNode;
  const words = query.toLowerCase().split(/[\s·]+/).map((word) => word.replace(/,$/, ""));
  const tests = words.filter(Boolean).map(wordTest);
  return (item) => tests.every((test) => test(item));
}
