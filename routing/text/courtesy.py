"""Greetings, thanks and small talk: what people write to each other whatever the subject."""

import re
from itertools import pairwise

from topictree.routing.text.patterns import pattern

_CAPITAL = "A-ZÀ-ÖØ-ÞĀ-ſА-Я"
_NAME_WORD = rf"[{_CAPITAL}](?:[^\W\d_]|['’-]){{0,24}}\.?"
_PARTICLE = "(?:van|von|de|der|den|da|di|del|la|le|al|bin)"
NAME = rf"(?!I\b){_NAME_WORD}(?: (?:{_PARTICLE} ){{0,2}}(?!I\b){_NAME_WORD}){{0,3}}"

HELLO = (
    r"(?i:hi|hiya|hello|hey|heya|howdy|dear|greetings|g'day|yo|to whom it may concern|attn:?"
    r"|(?:good )?(?:morning|afternoon|evening)|good day"
    r"|hallo|moin|servus|guten (?:tag|morgen|abend)|sehr geehrter?|lieber?"
    r"|bonjour|bonsoir|salut|cher|chère|madame|monsieur"
    r"|hola|buenos días|buenas(?: tardes| noches)?|estimad[oa]s?|ol[áa]|bom dia|boa tarde"
    r"|prezad[oa]s?|ciao|buongiorno|salve|gentile|beste|geachte|hoi|hej|dzień dobry"
    r"|здравствуйте|добрый день|привет|こんにちは|お世話になっております|您好|你好)"
)
GOODBYE = (
    r"(?i:(?:(?:with|very|many|my|kind|kindest|best|warm|warmest|thanks (?:and|&)) ){0,3}"
    r"(?:regards|wishes|rgds|thanks|appreciation|gratitude)(?: again| a lot| so much| in advance)?"
    r"|thank you(?: (?:very|so) much| again| kindly| in advance)?|thx|tia|ta|br|kr|cheers|best"
    r"|all the best|(?:yours )?(?:sincerely|faithfully|truly|respectfully)(?: yours)?|yours"
    r"|cordially|warmly|gratefully|take care|(?:talk|speak) soon|much appreciated"
    r"|(?:(?:mit )?(?:freundliche|beste|viele|liebe|herzliche|schöne)[nm]? )?gr[uü](?:ß|ss)(?:en?)?"
    r"|mfg|vg|lg|danke|vielen dank|(?:bien )?cordialement|bien à vous|merci(?: d'avance)?"
    r"|(?:un )?saludos?(?: cordiales)?|atentamente|(?:muchas )?gracias|atenciosamente|obrigad[oa]"
    r"|(?:cordiali |distinti )?saluti|grazie|(?:met vriendelijke )?groet(?:en)?|mvh|pozdrawiam"
    r"|с уважением|спасибо|よろしくお願い(?:いた)?します|谢谢)"
)
CLOCK = pattern(r":\d\d")
COURTESY = pattern(f"{HELLO}|{GOODBYE}")

_ADDRESSEE = (
    r"(?i:there|all|everyone|everybody|again|folks|guys|friends|colleagues|sirs?|madam|or|and|the"
    r"|team|support|customer|services?|care|help ?desk|desk|bank|it|mrs?\.?|ms\.?|dr\.?"
    r"|zusammen|damen|und|herren|à tous|a todos)"
)
_GREETED = rf"{HELLO}(?:,? {HELLO})?(?:[ /]{_ADDRESSEE}\b|,? {_NAME_WORD}){{0,6}}"
# On a line of its own, a greeting that ends in a comma may address anyone.
_GREETING_LINE = pattern(
    rf"{_GREETED}[ ,.!:;)。、，-]{{0,4}}|{HELLO}(?: \S+){{1,4}} ?,|{HELLO} [a-z]{{2,12}}"
    rf"|(?:(?:Mrs?|Ms|Dr)\.? )?{_NAME_WORD},|To(?: {_ADDRESSEE}){{1,5}}[,:]"
)
_GREETING_RUN_IN = pattern(rf"{HELLO}(?:[ /]{_ADDRESSEE}\b| {NAME}){{0,4}}(?: ?[,!:]|\.| [-–—]) ")

# Capitals mark a name only where a name is expected: elsewhere they may mark a product.
_NAMING = pattern(
    rf"(?:\b(?:{HELLO}|(?i:thanks|thank you|name is|name's|this is|i am|i['’]m|it['’]s|contacting"
    rf"|choosing|welcome to|(?:speaking|chatting) (?:to|with)))|,) {NAME}(?: (?:from|at) {NAME})?"
    rf"|(?<!\S)[+@]{NAME}|(?i:looping in|adding|cc'?ing) {NAME}|^{NAME} speaking"
    rf"|^{NAME}(?: here\b|,| [-–—] )",
    re.MULTILINE,
)
# Where only a person stands: by a time or an address, greeted, signing, or as an event's subject.
_PERSON = rf"((?>[{_CAPITAL}][^\W\d_]{{1,24}}(?: [{_CAPITAL}][^\W\d_]{{1,24}})?))"
_PEOPLE = pattern(
    rf"(?:\b(?:{HELLO} |{GOODBYE},?\s|[Nn]ame is )|:\d\d(?: ?[AaPp][Mm])?[\])]? (?:[-|] )?)"
    rf"{_PERSON}(?! [a-z]|['’])"
    rf"|(?:^|(?<=[^\w,] )){_PERSON}"
    rf"(?=[ ,(\[]{{1,3}}(?:[A-Z\d][\w,/]{{1,10}} ){{0,3}}\d\d?:\d\d"
    r"| <\S{1,64}@| (?:has )?(?:joined|left) the| (?:said|wrote):| commented)"
    rf"|[.!?]\s(?:[-~] ?|(?=\w+ \w+\Z)){_PERSON}\Z",
    re.MULTILINE,
)
_ADDRESS = pattern(r"(?<!\S)(?:[^\s@]{0,64}@\S+|\W?[A-Z]{0,5}[-#]?\d[\d-]*\W?(?!\S))")
_WORD = pattern(r"[^\W\d]\w*")
_SENTENCE_END = pattern(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[DM][rs]\.)(?<!\bMrs\.) |(?<=[。！？])"
    r"|(?<=[a-z]) (?=Thank|Many thanks|Any help|Please (?:help|advise))"
)


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


# A sentence about the correspondence itself, which points to another message.
_POINTING = _words(
    """below beneath above attached fyi fw fwd forward forwarding forwarded passing sharing thread
    following chasing chase bump bumping reminder nudge resending earlier previous original
    pass passed waiting update updates news
    siehe unten dessous abajo"""
)
# A sentence is small talk if it has one of these words, and beside them only those of `_NEUTRAL`.
_POLITE = _POINTING | _words(
    """hi hello hey dear morning afternoon evening greetings welcome bye goodbye cheers regards
    thanks thank thx ty appreciate appreciated grateful hope hoping trust sorry apologies apologise
    apologize bother bothering trouble please pls kindly help helping assist assistance advise
    advice ok okay sure yes yeah yep no nope great perfect alright fine cool awesome lovely
    brilliant certainly understood understand moment hearing hear reply response respond
    happy rush quick question questions query enquiry inquiry writing reaching contacting
    know anyone
    someone else name here all urgent asap soon wondering thoughts ideas
    danke bitte merci gracias"""
)
_NEUTRAL = _words(
    """a an the this that these those it its i me my we us our you your yours
    they them their there one some any anything something nothing everything other another
    am is are was were be been being do does did done doing have has had having can could would will
    shall should may might m s re ve ll d t don didn haven hasn isn won im not and or but so if as
    than then to of in on at for from with about by up out into over back along through per via
    regarding how what who when which just still yet again now today already also very much many
    more really too well good nice kind quick quickly small little bit lot further possible advance
    earliest convenience prompt promptly shortly right away oh ah hmm um
    need needed want wanted like let get getting got give go going take see look looking looked
    check checking find finds tell say said ask asking try trying wait waiting hold bear pick handle
    deal sort sorted follow send sent received heard write wrote came come reach touch contact
    talk speak chat answer helps helpful makes sense worries patience attention time minute second
    sec day week weekend yesterday last first email mail e message note ticket case ref reference
    request issue problem matter thing details information info number address
    team support customer client colleague somebody anybody everyone guys happy glad wonderful
    think thought guess believe seems maybe perhaps probably only even ever never since ago before
    after while whenever either both such same because though anyway actually basically able chance
    weeks days couple few keep posted subject inbox meant pass mentioned sending saw seen said
    monday tuesday wednesday thursday friday rush hurry mind love best better enjoy having"""
)
COMMON_WORDS = _POLITE | _NEUTRAL
# A note that points to another message says nothing of its own with up to this many other words.
COVERING_WORDS = 3
_DANGLING_THIS = pattern(r"\b(?:this|one)(?: one)?(?:[.?!,]|$| (?:for|to|up|out|on|is)\b)", re.I)
_THEIRS = pattern(r"\b(?:your|we|our)\b", re.IGNORECASE)
_MINE = pattern(r"\b(?:my|me|i)\b", re.IGNORECASE)


def without_greeting(line: str) -> str:
    if len(line) < 80 and _GREETING_LINE.fullmatch(line):
        return ""
    greeting = _GREETING_RUN_IN.match(line)
    return line[greeting.end() :] if greeting else line


def people(text: str) -> list[str]:
    return ["".join(groups) for groups in _PEOPLE.findall(text)]


def sentences(line: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(line) if sentence]


def is_small_talk(sentence: str) -> bool:
    words = _words_in(sentence)
    return words <= COMMON_WORDS and not (
        words and _POLITE.isdisjoint(_WORD.findall(sentence.lower()))
    )


def has_substance(text: str) -> bool:
    return not _words_in(text) <= COMMON_WORDS


def is_covering_note(text: str) -> bool:
    """Whether the text does little but point to a message that it quotes."""
    words = _words_in(text)
    points = not words.isdisjoint(_POINTING) or _DANGLING_THIS.search(text)
    return len(words - COMMON_WORDS) <= (COVERING_WORDS if points else 0)


def is_terse(text: str) -> bool:
    """Whether the text is a few impersonal words, which may be a request or a covering note."""
    personal = "?" in text or _MINE.search(text)
    return not personal and len(_words_in(text) - COMMON_WORDS) < COVERING_WORDS


def sounds_like_staff(text: str) -> bool:
    return len(_THEIRS.findall(text)) > len(_MINE.findall(text))


def _words_in(text: str) -> set[str]:
    """Less names, addresses and reference numbers."""
    words = _WORD.findall(_ADDRESS.sub(" ", _NAMING.sub(" ", text)).lower())
    # Before "my", a word such as "update" says what the writer wants done.
    return {*words, *(f"{a} my" for a, b in pairwise(words) if b == "my" and a in _POINTING)}
