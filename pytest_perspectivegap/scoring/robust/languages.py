"""Telling a text's language by its commonest words, and stemming its words in that language."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import Stemmer

_LONGEST_STEM = 6
"""A stemmer leaves "pregnant" and "pregnancy" apart, so stems are cut short as well."""

# The words that say least, for each language of the Snowball stemmers. English has more, in `values.vocabulary`.
_COMMONEST = {
    "english": "a an and are as at be by for from had has have he her his in is it not of on she that the their they "
    "this to was were will with you",
    "german": "aber als am auch auf aus bei darf das dass dein deine dem den der des die ein eine einem einen einer er "
    "es für haben hat ich ihr ihre im in ist jede jeder jedes kein keine mit muss nach nicht noch nur ob oder ohne "
    "sein seine seit sich sie sind soll über und von war wegen wenn werden wie wird wurde zu zum zur",
    "french": "a à au aux avec ce cette d dans de des du elle en est et été il l la le les ne par pas pour qu que qui "
    "sa se ses son sont sur un une vous",
    "spanish": "a al con de del el él ella en es está fue ha la las lo los no para por que se ser son su sus un una y",
    "portuguese": "a ao as com da das de do dos e é ela ele em está foi na não no o os para por que se seu sua um uma",
    "italian": "a al alla che con da dei del della di e è gli ha i il in l la le lo nel non per si sono sua suo un una",
    "catalan": "a al amb de del el els en es és està ha i l la les no per que seu seva un una va",
    "romanian": "a al că cu de din ea el este fost în la lui nu o pe pentru să se și sunt un",
    "dutch": "aan bij dat de die een en haar heeft het hij in is met naar niet op te van voor wordt ze zij zijn",
    "swedish": "att av de den det en ett för han har hon i inte med och om på sin som till var är",
    "danish": "af at blev de den det en er et for han har hun i ikke med og på sin som til var",
    "norwegian": "av ble de den det en er et for han har hun i ikke med og på sin som til var å",
    "finnish": "ei että hän hänen hänellä ja joka kanssa kun mutta oli on ovat se tämä",
    "estonian": "aga ei et ja kes kui mis ning oli oma on see ta tema",
    "hungarian": "a az egy és ez hogy is meg miatt nem ő van volt",
    "polish": "a ale do dla i jej jego jest ma na nie o od po przez się są w z za że",
    "czech": "a ale byl byla do je jeho její jsou k má na ne není o pro s se v ve z že",
    "serbian": "da i ima iz je koji na ne nije od sa se su u za да и је на од са се су у за",
    "lithuanian": "apie buvo dėl į ir iš jis ji jo jos kad ne su yra",
    "turkish": "ama bir bu da de değil gibi için ile o olan olarak ve",
    "indonesian": "adalah akan dan dari dengan di dia ini itu ke pada sedang tidak untuk yang",
    "basque": "bat baina da dago dira du eta ez hau zen",
    "irish": "ag agus an ar atá bhí go le na ní sé sí tá",
    "esperanto": "al de en estas estis kaj kun la li ne por ŝi",
    "sesotho": "ba e ea ha ho ka ke le li o tsa",
    "russian": "а без был была в во вы для его ее её если за и из или к как мы на не но о об он она они от по при с у "
    "что это",
    "greek": "από για δεν είναι έχει η θα και με να ο οι σε στη στην στο τα την της το τον του",
    "armenian": "այդ այս է են էր և իր համար հետ մի նա որ",
    "arabic": "أن إلى التي الذي على عن في كان لا مع من هذا هذه هو هي و",
    "persian": "از است او این با برای به در را که می و",
    "hindi": "और का की के को था थी ने नहीं पर में यह वह से है हैं",
    "nepali": "को छ छन् थियो पनि मा यो र हो",
    "tamil": "அவர் அவள் இந்த என்று ஒரு மற்றும்",
    "yiddish": "און איז אין די דער האט זי ניט ער פון צו",
}
STOP_WORDS = {language: frozenset(words.casefold().split()) for language, words in _COMMONEST.items()}
# For a text that has none of those words.
_BY_SCRIPT = {
    "CYRILLIC": "russian",
    "GREEK": "greek",
    "ARMENIAN": "armenian",
    "ARABIC": "arabic",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
}


def language_of(words: Sequence[str]) -> str:
    """Return the language that has most of these lower-case words among its commonest. A tie goes to the first."""
    counts = Counter(words)
    hits = {}
    for language, stop_words in STOP_WORDS.items():
        hits[language] = sum(counts[word] for word in stop_words & counts.keys())
    likeliest = max(hits, key=hits.__getitem__)
    if hits[likeliest] or not words:
        return likeliest
    longest_word = max(words, key=len)
    script, _, _ = unicodedata.name(longest_word[0], "").partition(" ")
    return _BY_SCRIPT.get(script, "english")


def stems_of(words: Iterable[str], language: str) -> dict[str, str]:
    """Return the stem of each of these lower-case words."""
    stemmer = Stemmer.Stemmer(language, 0)  # A stemmer must not be shared between threads. We need no cache.
    return {word: stemmer.stemWord(word)[:_LONGEST_STEM] for word in words}
