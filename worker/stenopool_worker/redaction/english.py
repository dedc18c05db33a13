"""This module lists the English words that the searches need."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DIGITS = dict(zip("zero one two three four five six seven eight nine".split(), "0123456789", strict=True))  # noqa: SIM905
DIGITS |= {"oh": "0", "o": "0", "nought": "0", "naught": "0", "niner": "9"}
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
TEENS = {word: str(value) for value, word in enumerate(_TEENS.split(), start=10)}
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
TENS = {word: f"{value}0" for value, word in enumerate(_TENS.split(), start=2)}
SCALES = {"hundred": "00", "thousand": "000", "million": "000000", "billion": "000000000"}
REPEATS = {"double": 2, "triple": 3, "treble": 3, "quadruple": 4}
NUMBER_WORDS = frozenset({*DIGITS, *TEENS, *TENS, *SCALES, *REPEATS})
ORDINALS = _words(
    """
    first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
    fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth
    """
)
_MONTHS = "january february march april may june july august september october november december"
MONTHS = _MONTHS.split()
# This pattern matches the spelling alphabet.
ALPHABET = (
    "alpha|alfa|bravo|charlie|delta|echo|foxtrot|golf|hotel|india|juliett?|kilo|lima|mike|november|oscar|papa|"
    "quebec|romeo|sierra|tango|uniform|victor|whiske?y|x-?ray|yankee|zulu"
)
# A model may write these homophones for a digit.
HOMOPHONES = _words("for fore to too won ate tree free sex")

# A listener says these while the other party goes on.
BACKCHANNELS = _words(
    "mm hmm mhm mmhmm mmm hm uh huh um umm er erm ah eh okay ok yes yeah yep yup right alright gotcha"
)
# Either party may say these in the middle of a number or an address.
FILLERS = BACKCHANNELS | _words(
    """
    all sure got it and then dash hyphen space slash sorry go on ahead thanks thank you that's it's is next so
    please
    """
)

# None of these is a name or a part of an address, even with a capital.
COMMON = FILLERS | _words(
    """
    a about above actually address after again against almost also although always am an another any anything
    anyway are aren't around as ask at awesome back be because been before being between both but by bye call
    called can can't cannot certainly correct could couldn't did didn't do does doesn't doing don't down dr
    during each either else email even ever every everyone everything exactly excellent excuse fantastic few
    fine first for from further get give going good goodbye got great had hadn't has hasn't have haven't
    having he he'd he'll he's hello her here here's hers hey hi him his hold how how's however i i'd i'll i'm
    i've if in indeed instead into isn't it'll its just last let let's like look ma'am madam mail many maybe
    me meanwhile might miss mister more most mr mrs ms much must my name neither never nevertheless no nobody
    none nope nor not nothing now of off often oh once one only or other our out over perfect perhaps really
    same say see several shall she she'd she'll she's should since sir some someone something sometimes soon
    spelled spelt still such take tell than that the their them there there's therefore these they they'd
    they'll they're they've this those though through thus to today tomorrow too under unfortunately unless
    until up upon us very wait was wasn't we we'd we'll we're we've welcome well were what what's whatever
    when where where's whether which while who who's whose why with within without won't wonderful would
    wouldn't wow wrong yesterday yet you'd you'll you're you've your yours
    contact send try use write written
    """
)

# After "the password is", these words say something about the password, and are not it.
SAID_OF_PASSWORDS = _words(
    """
    not no never wrong incorrect invalid expired locked blocked missing required needed too very being been
    going now still already sent reset changed updated working i i'm i'll i've you we don't
    """
)

HOUSE_TYPES = _words(
    "cottage cottages house farm farmhouse lodge manor hall barn villa mansions tower bungalow"
)
# These words may lead from a street to its town, as in "which is just outside Leeds".
BEFORE_TOWN = _words(
    """
    in of the which that we we're i'm am are here over near outside just located town city village county
    state and is it's that's
    """
)
STREET_TYPES = _words(
    """
    street st avenue ave road rd boulevard blvd lane ln terrace crescent parkway pkwy highway hwy plaza alley
    mews esplanade turnpike broadway camino
    """
)
# These are street types only with a capital, or after a word such as "address".
ORDINARY_STREET_TYPES = _words(
    """
    drive dr way court ct place pl close circle square row trail walk grove gardens park hill loop ridge
    heights
    """
)
ADDRESS_PARTS = _words(
    """
    apartment apt suite unit flat floor building number north south east west northeast northwest southeast
    southwest
    """
)


def plain(word: str) -> str:
    """Normalise a word for lookup in these lists."""
    return word.lower().replace("’", "'")
