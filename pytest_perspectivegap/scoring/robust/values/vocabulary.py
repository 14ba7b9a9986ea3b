"""Short lists of words that give nothing away, with or without a capital letter."""


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


FUNCTION_WORDS = _words(
    """
    a about above after again against all already also always am an and another any anything are as at be because
    been before being below between both but by can cannot could did do does don down during each either else even
    every everything for from had has have he her here him his how however i if in instead into is it its just may me
    might more most must my neither never no none nor not nothing now of off on once one only or other otherwise our
    out over per please s same shall she should since so some still such t than that the their them then there these
    they this those through to too under unless until up upon us very via was we were what when where whether which
    while who whose why will with within without would yes yet you your
    aber als am auf aus bei bis das dass dem den der des die du ein eine einem einen einer er es für hat ihr im ist
    kein keine mit nach nicht nur oder sich sie sind um und vom von vor wenn wie wir wird zu zum zur
    au aux avec ce ces cette dans de elle en est et il ils je la le les ne nous ou par pas pour que qui si sont sur
    un une vous al com como con del el ella em este las lo los não os para pero por se su uma y di gli il che het een
    в вы для если и из или к как мы на не но о он она они от по при с у что это
    """
)
TITLES = _words(
    "dr mr mrs ms miss mx prof sir dame lord lady rev herr herrn frau mme mlle sr sra srta señor señora jr md dds "
    "dvm phd esq ii iii iv"
)
_LIGHT_WORDS = _words(
    """
    ll re ve didn doesn isn wasn hasn haven won across among around regarding towards due including like various several
    many much few multiple numerous get gets got getting go goes going went having make makes made making named called
    currently lately recent recently related herself himself themselves
    admitted confided described discussed discusses disclosed experienced experiences experiencing expressed expresses
    faced facing indicated involved involves involving mentioned mentions occurred past potential previous revealed
    said says seems specific told undergoing underwent
    """
)
WITHOUT_CONTENT = FUNCTION_WORDS | TITLES | _LIGHT_WORDS
"""Words that a rewording is free to add or drop."""
PARTICLES = _words("al bin da de del della der di dos du el ibn la le van von")
GERMAN_DETERMINERS = _words(
    "der die das den dem des ein eine einen einem einer eines im am zum zur vom beim ins kein keine keinen jede jeder "
    "jedes jeden jedem alle allen diese dieser dieses diesen diesem sein seine seinen ihr ihre ihren unser unsere"
)
STANDARDS = _words(
    "aes ansi cp crc ed25519 ecma en es fips gpt http ieee int iso float md pep rfc rsa sha soc tls uint utf win x"
)
"""The start of a code that anyone might write, such as `SHA-256`."""

FIELDS = _words(
    "address amount balance category code count date description detail history id level limit list name note number "
    "party phone rate rating reason record result score status summary title total type value"
)
"""The last word of a field's name, such as "Hire Date"."""

KNOWN_TO_ALL = _words("""
    monday tuesday wednesday thursday friday saturday sunday january february march april june july august september
    october november december english german french spanish italian portuguese russian chinese japanese latin american
    british european ai api ascii bash cli cpu csv css docker excel faq git github gpu html http https id ids internet
    java javascript json jsonl latex linux llm markdown ok pdf python readme sql todo typescript ui unicode unix url
    usd eur gbp utc windows xml yaml cvv dob iban pin ssn
""")
_OF_INSTRUCTIONS = """
    accept access account accuracy action active add additional address advice agent aim allow amount analysis analyze
    answer appendix apply approach approve approved area article ask assess assistant attach attempt audience audit
    author avoid back background bad balance base basic begin best better bill birth blocked board body book brief
    budget bug build business call cancel candidate card care case category change chapter chat check checklist choose
    claim class clear client close closed code collect comment common company compare complete concern condition
    confidential confirm constraint contact content context continue control copy core correct cost count create credit
    criteria critical current customer data date day deadline default define delete department describe design detail
    develop diagnosis director disciplinary do document done draft due early easy edit editor email employee empty end
    ensure entry error escalate estimate evaluate event evidence example excellent expected explain external fact fail
    failed failure fair false feedback field figure file final finance find finding finish first fix flag focus follow
    form format full general generate get give global go goal good grade great group guide guideline handle hard head
    help high hire history hold home human idea identify impact important include income index info input inspect
    insurance internal invoice issue item job keep key label language large last late lead left legal let letter level
    limit line link list load local log long look low main major make manager mark market match maximum medium meet
    meeting member message method metric minimum minor missing mode model month name need new next normal note notice
    notify null number objective office old open opposing option optional order output overall overview owner page paper
    paragraph part party pass passed path patient pay payment pending people performance phase phone pick place plan
    point policy poor prefer prepare price primary print priority private privileged problem procedure process product
    profile program progress project prompt proof proposal provide public pull purpose put quality query question quote
    rate read ready real reason record red reference refund reject rejected release remember remove reply report request
    required research resource response result retry return review reviewer revise right risk role room round row rule
    run safety salary sale sample save say schedule scope score search second section see select send senior service set
    share short show sign simple size skip small source special staff stage standard start state status step stop
    strategy strong structure study style subject submit success summarize summary supervisor support system table take
    target task team tech technical tell template term test text thank think third ticket time tip title today tone tool
    top topic total treat true try type unit unknown update urgent use user valid value verdict verify version view
    visit wait warning weak week word work worker workflow write writer year
"""
STREETS = _words("ave avenue blvd boulevard court drive highway lane rd road st street way")
PLACE_PREFIXES = _words("cape east fort las los mount new north port saint san santa south st united west")
ALSO_NAMES = _words(
    "april august bill black blue brown chase cook cross day faith grace grant gray green hope hunt june lane long "
    "mark may page price rich rose white will wood young"
)
_COMMON = FUNCTION_WORDS | TITLES | KNOWN_TO_ALL | ALSO_NAMES | _words(_OF_INSTRUCTIONS)
_ABSTRACT = ("tion", "sion", "ment", "ness", "ility", "ship", "ung", "ungen", "heit", "keit", "schaft", "ción", "ção")


def is_common(key: str, *, abstract_nouns: bool = True) -> bool:
    """Say whether any prompt might hold this word, so that it gives nothing away by itself.

    Words such as "evaluation" count by their ending, which is wrong where an illness is expected: "depression".
    """
    for ending in ("", "s", "ed", "d", "ing"):
        if key.removesuffix(ending) in _COMMON:
            return True
    return abstract_nouns and len(key) > 7 and key.removesuffix("s").endswith(_ABSTRACT)
