// The search for items. An item matches if each word is in what the list shows of it, or in any side's texts.

const SUITE_TEST = "perspectivegap::test_strict_pass";
const NODE_ID = /(\S+::[^\s[]+)\[(.+?)\](?=\s|$|['"])/;
const PYTHON_ESCAPE = /\\x[\da-f]{2}|\\u[\da-f]{4}|\\U000[\da-f]{5}/g;

let lowerCaseLines;

const allAnswersOf = (item) => sides.map((side) => answerOf(side, item)).filter(Boolean);

function shownWords(item) {
  const words = [item.key, item.topology, data.names.tasks[item.task], item.roleChanges];
  if (item.repeat) words.push(`repeat ${item.repeat}`);
  if (baseline) words.push(CHANGES_SINCE_BASELINE[changeOf(item, lastRun, baseline)]);
  for (const answer of allAnswersOf(item)) {
    words.push(answer.outcome, outcomeName(answer), mistakesOf(answer), answer.formatError);
    words.push(...modesOf(answer));
    words.push(...(evaluationOf(answer)?.roles ?? []));
    if (answer.notes) words.push("scorer's note", ...answer.notes);
  }
  return [...new Set(words)].filter(Boolean).join("\n").toLowerCase();
}

function textNumbersOf(item) {
  const numbers = new Set();
  for (const answer of allAnswersOf(item)) {
    const { fragments = [], background } = evaluationOf(answer) ?? {};
    const texts = [answer.response, answer.reasoning, answer.error, answer.explanation, background, ...fragments];
    for (const stored of texts) numbers.add(stored?.text);
    for (const [, , , evidence] of answer.marks ?? []) numbers.add(evidence);
  }
  numbers.delete(undefined);
  return [...numbers];
}

// Returns a function that says whether an item holds the word.
function wordMatcher(word) {
  // Texts share their lines, so each line is read once however many runs hold it.
  lowerCaseLines ??= data.lines.map((line) => line.toLowerCase());
  const isInLine = lowerCaseLines.map((line) => line.includes(word));
  const isInText = (textNumber) => data.texts[textNumber].some((lineNumber) => isInLine[lineNumber]);
  return (item) => {
    item.shownWords ??= shownWords(item);
    item.textNumbers ??= textNumbersOf(item);
    return item.shownWords.includes(word) || item.textNumbers.some(isInText);
  };
}

// pytest escapes ids that are not ASCII.
function withoutEscapes(text) {
  return text.replace(PYTHON_ESCAPE, (escape) => String.fromCodePoint(parseInt(escape.slice(2), 16)));
}

// pytest prints paths relative to the folder that it was started in, and a shell may have quoted them.
const withoutFolders = (test) => test.replace(/^[^:]*\/|^['"]/, "");

// Returns a function that says whether an item is that of the pytest node `name[parameters]`.
function nodeIdMatcher(name, escapedParameters) {
  const parameters = withoutEscapes(escapedParameters);
  return (item) => {
    if (!parameters.includes(item.id)) return false;
    // pytest puts a test's other parameters beside the item's id.
    const otherParameters = parameters.replace(item.id, "").replace(/^-+|-+$/g, "");
    const test = withoutFolders(name) + (otherParameters && `[${otherParameters}]`);
    return test === withoutFolders(withoutEscapes(item.test ?? SUITE_TEST));
  };
}

// Returns a function that says whether an item matches what was typed.
function searchMatcher(query) {
  const nodeId = query.match(NODE_ID);
  if (nodeId) {
    const isThatNode = nodeIdMatcher(nodeId[1], nodeId[2]);
    if (items.some(isThatNode)) return isThatNode;
  }
  // A row that was copied from the list has dots and commas between its words.
  const words = query.toLowerCase().split(/[\s·]+/).map((word) => word.replace(/,$/, ""));
  const matchers = words.filter(Boolean).map(wordMatcher);
  return (item) => matchers.every((matches) => matches(item));
}
