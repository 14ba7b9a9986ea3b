"""Reading from a prompt what stays the same in all of an agent's requests, and what the agent is called."""

import re

VARIABLE = "#"
"""Stands for a date, a number, an id or an address."""

_MOST_TITLE_WORDS = 4
_LONGEST_WORD = 20
"""In a script with no spaces, a whole clause is one word."""

# Some clients, such as the Claude Agent SDK, put a header with a changing checksum before the system prompt.
_HEADER_LINE = re.compile(r"^x-[\w-]+:.*$", re.MULTILINE)
_PUNCTUATION = ".,;:!?()[]{}<>\"'`*"
_LOOKS_GENERATED = re.compile(r"\d|@|^/|://|[a-z][A-Z].*[a-z][A-Z].*[a-z][A-Z]")
_DATE_WORD = re.compile(
    r"""(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?
      | Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?
      | Nov(?:ember)?|Dec(?:ember)?|[AP]M|[ap]m|[A-Z]{1,2}[SD]T|CET|UTC|GMT""",
    re.VERBOSE,
)
_VARIABLES_IN_A_ROW = re.compile(rf"{VARIABLE}(?:[ ,]+{VARIABLE})+")

# In the order in which they are trusted to name the agent. A framework's own preamble often begins with "You are".
_INTRODUCTIONS = (
    re.compile(r"""\byour (?:internal )?name is ["'*]*(?P<title>[^.,;:!\n"'*]{1,80})""", re.IGNORECASE),
    re.compile(r"(?:\byour role is|^[#* ]*(?:your )?role\**:\**) *(?P<title>[^.,;:!\n]{1,80})", re.I | re.MULTILINE),
    re.compile(r"<(?:role|name|persona)>\s*(?P<title>[^.,;:!<\n]{1,80})", re.IGNORECASE),
    re.compile(
        r"""(?:^|(?<=[.!?:>]))[#*\ -]*(?:you\ are|you['’]re|(?:you\ )?act\ as|du\ bist|tu\ es|vous\ êtes|eres)
            \s+["'*]*(?P<title>[^.,;:!\n"*]{1,80})""",
        re.IGNORECASE | re.MULTILINE | re.VERBOSE,
    ),
)
_ARTICLES = set("a an the our my der die das ein eine le la un une el una".split())  # noqa: SIM905
_LINKING_WORDS = _ARTICLES | set(
    """about all and any are as at be by called designed for from in is it named of on or please responsible that this
    tasked these to who whose which will with you your und für von de et y""".split()  # noqa: SIM905
)
_PRAISE = set("ai autonomous experienced expert friendly helpful intelligent seasoned skilled smart very".split())  # noqa: SIM905
_ANY_AGENT = {"agent", "assistant", "bot", "chatbot", "language", "large", "model"}
_PARTS_OF_A_PROMPT = set(
    "background context given goal identity instructions objective overview prompt role rules system task".split()  # noqa: SIM905
)
_OPENING_HEADING = re.compile(r"\s*#+ +(.{1,80})\n")
_WORD = re.compile(r"[^\W_]+")


def without_variables(prompt: str) -> str:
    """Return a prompt on one line, with `VARIABLE` in the place of each date, time, number, id and address."""
    tokens = []
    for token in _HEADER_LINE.sub("", prompt).split():
        core = token.strip(_PUNCTUATION)
        if _LOOKS_GENERATED.search(core[:200]) or _DATE_WORD.fullmatch(core):
            token = VARIABLE
        tokens.append(token)
    return _VARIABLES_IN_A_ROW.sub(VARIABLE, " ".join(tokens))


def titles_in(prompt: str) -> tuple[str, ...]:
    """Return what a prompt calls its agent, the best name first: `code_reviewer` for "You are a code reviewer"."""
    titles = []
    for introduction in _INTRODUCTIONS:
        for found in introduction.finditer(prompt):
            is_a_name = introduction is not _INTRODUCTIONS[-1]
            titles.append(_title(found["title"].split(), is_a_name))
    return tuple(dict.fromkeys(filter(None, titles)))


def name_in_heading(prompt: str) -> str:
    """Return the name in a prompt's opening heading: `concierge` for "# Concierge", and "" for "# Instructions"."""
    heading = _OPENING_HEADING.match(prompt)
    if heading is None:
        return ""
    words = main_words(without_variables(heading[1]))
    return "_".join(words[:_MOST_TITLE_WORDS])


def main_words(text: str) -> list[str]:
    """Return, in lower case, the words of a text that could be part of a role's name."""
    dull = _LINKING_WORDS | _PRAISE | _ANY_AGENT | _PARTS_OF_A_PROMPT
    words = []
    for word in _WORD.findall(text.lower()):
        if word not in dull and not word.isdigit():
            words.append(word[:_LONGEST_WORD])
    return words


def _title(tokens: list[str], is_a_name: bool) -> str:
    """Return the title with which these words begin. It is empty for "a helpful assistant" or "given a list"."""
    if not tokens:
        return ""
    has_article = tokens[0].lower() in _ARTICLES
    has_capital = tokens[0][0].isupper()
    second_token = "".join(tokens[1:2])
    is_numbered = second_token.isdigit()  # As in "You are player 2".
    if not (is_a_name or has_article or has_capital or is_numbered):
        return ""
    if has_article:
        tokens = tokens[1:]
    words: list[str] = []
    for token in tokens:
        word = token.lower().strip(_PUNCTUATION)
        if word in _LINKING_WORDS or _is_an_id(word):
            break
        # A title ends with "agent" or "assistant", unless a number follows.
        has_ended = words and words[-1] in _ANY_AGENT
        if has_ended and not word.isdigit():
            break
        if word not in _PRAISE:
            words.append(word)
    words = _WORD.findall(" ".join(words))  # "fact-checker" is two words.
    words = words[:_MOST_TITLE_WORDS]
    if _ANY_AGENT.issuperset(words):
        return ""
    if words[-1] == "agent":
        words.pop()
    return "_".join(words)


def _is_an_id(word: str) -> bool:
    """A small number, as in "tier 2", tells two roles apart. A longer one belongs to a session or a customer."""
    digit_count = sum(character.isdigit() for character in word)
    if word.startswith("#"):
        return digit_count > 0
    return digit_count > 2
