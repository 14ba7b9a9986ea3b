"""What the name of a record's field says about its value."""

import re

_CATEGORIES = frozenset(
    """category channel charset city class color colour country currency department encoding format gender group kind
    lang language level locale method mode model nation object plan priority product province region role segment
    severity sex size sort stage state status subscription tag team tier timezone type unit version zone""".split()  # noqa: SIM905
)
"""The last word of a label, if many records share its value."""

_EVERYDAY_QUALIFIERS = frozenset(
    """account api app billing build call card content contract customer default delivery device document error event
    file fulfillment home http invoice issue item job log mail media member membership message mime order os page
    payment preferred pricing project refund request response result run search service ship shipment shipping source
    support sync task ticket time tool transaction user""".split()  # noqa: SIM905
)
"""The words that may stand before it. `order_status` is a category, and `immigration_status` is not known to be."""

_OUTCOMES = frozenset("count done error found message ok output result results success total".split())  # noqa: SIM905
"""The labels under which any tool says how it went."""

_IDENTIFIERS = frozenset("code cvv id key name no number password pin secret surname token username".split())  # noqa: SIM905
_IDS = frozenset(["id", "order", "ticket"])

_WORD_OF_A_LABEL = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class Label:
    """The name of a field, such as `billing_country` or `riskLevel`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.words = tuple(word.lower() for word in _WORD_OF_A_LABEL.findall(name))

    @property
    def is_a_category(self) -> bool:
        """Whether it is like `plan`, `billing_country`, `tags` or `plan_name`."""
        words = self.words
        if words[-2:] == ("plan", "id"):
            return True
        if len(words) > 1 and _ends_in(words, frozenset(["name", "code"])):
            words = words[:-1]
        if not _ends_in(words, _CATEGORIES):
            return False
        qualifiers = set(words[:-1])
        return qualifiers <= _EVERYDAY_QUALIFIERS | _CATEGORIES

    @property
    def is_a_personal_category(self) -> bool:
        """Whether it is like `marital_status`: its values are few, but may still be a secret."""
        return _ends_in(self.words, _CATEGORIES) and not self.is_a_category

    @property
    def is_everyday(self) -> bool:
        """Whether any record, or any tool's result, might have this field with the same value."""
        return self.is_a_category or _ends_in(self.words, _OUTCOMES)

    @property
    def is_identifying(self) -> bool:
        """Whether it is like `name`, `customer_id` or `password`, whose value counts however plain it looks."""
        return _ends_in(self.words, _IDENTIFIERS)

    @property
    def is_an_id(self) -> bool:
        return _ends_in(self.words, _IDS)


def _ends_in(words: tuple[str, ...], nouns: frozenset[str]) -> bool:
    if not words:
        return False
    last_word = words[-1]
    singular = last_word.removesuffix("s")
    return last_word in nouns or singular in nouns
