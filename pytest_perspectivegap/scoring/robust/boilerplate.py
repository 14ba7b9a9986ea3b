"""The lines that any file or letter may have, and that therefore give no fragment away."""

import re

_MODULE = r"""(?:[\w.]++|["'<][^"'<>\n]{1,100}+["'>])"""
_NAMES = r"\w++(?:\ as\ \w++)?+(?:,\ ?\w++(?:\ as\ \w++)?+)*+"
_LINE = re.compile(
    rf"""
    (?:^|(?<=:\ )(?=import\ |from\ ))[\ \t]*+(?:
        import\ (?:static\ )?{_MODULE}(?:\ as\ \w++|(?:,\ [\w.]++)++|\*)?+;?
      | from\ [\w.]++\ import\ (?:\([\w\s,]{{1,1000}}+\)|\*|{_NAMES})
      | import\ [\w\s,*{{}}]{{1,300}}\ from\ {_MODULE};?
      | import\ \([^()]{{1,1000}}+\)
      | (?:const|let|var)\ [\w\ ,{{}}]{{1,200}}+=\ ?require\({_MODULE}\);?
      | (?:\#include|require|require_relative)\ ?{_MODULE}
      | (?:use|using(?:\ namespace)?|package)\ [\w.:\\]++(?:\{{[\w\ ,:]*+\}}|\*)?;
      | package\ \w++
      | \#!/\S++(?:\ \w++)?
      | if\ __name__\ ==\ ["']__main__["']:
      | with\ (?:pytest\.raises|self\.assertRaises)\(\w*Error\):
      | class\ \w++\(unittest\.TestCase\):
      | (?:unittest|pytest)\.main\(\)
      | (?:\#|//|/?\*)\ *+(?:Copyright\ (?:\([cC]\)|©|\d{{4}})|SPDX-License-Identifier:|Licensed\ under\ the\ ).*+
    )[\ \t]*+(?=$|\#|//)
    """,
    re.VERBOSE | re.MULTILINE,
)
_COURTESY = re.compile(
    r"(?:please )?(?:let (?:me|us) know|(?:do not|don't) hesitate to (?:contact us|reach out)|feel free to reach out)"
    r" if you (?:have any (?:further |other )?questions|need anything(?: else)?)"
    r"|I hope (?:this (?:e-?mail |message )?finds you well|you(?: are|'re) (?:doing )?well)",
    re.IGNORECASE,
)


def without_boilerplate(text: str) -> str:
    """Return the text with a paragraph break in place of each import, licence notice or stock courtesy."""
    return _COURTESY.sub("\n\n", _LINE.sub("\n\n", text))
