"""Legal notices and security banners, known by their vocabulary, so that no build need see them."""

from itertools import groupby

from topictree.routing.text.patterns import pattern

# A notice speaks of the message that carries it, or of the sender's registration. Contracts and
# news share its other words, but not this.
_ABOUT_ITSELF = (  # noqa: SIM905
    "this e-mail|this email|this message|this communication|this transmission|this electronic"
    "|this chat|this conversation|this correspondence|mail transmission|intended recipient"
    "|intended solely|intended only|information transmitted|information contained|external email"
    "|external sender|registered in |registered office|regulated by|before printing|diese e-mail"
    "|diese nachricht|ce message|ce courriel|cet e-mail|este mensaje|este correo|questo messaggio"
    "|esta mensagem|dit bericht"
).split("|")
# The beginnings of words.
_TERMS = """
    confidential privileg proprietary addressee addressed recipient sender intended unintended
    solely exclusive unauthori authori[sz]ed prohibit forbid unlawful illegal strictly disclos
    disseminat distribut copy copies reproduc retransmi reliance rely forwarding retain notify
    destroy delet immediately misdirect in.error by.mistake hereby herein thereof attachment
    transmi communication correspondence this.e-?mail this.message this.chat this.conversation
    contents? liab responsib warrant guarantee damage loss virus malware scann intercept corrupt
    secure error-free opinion views author\\b necessarily represent bind contract constitut offer\\b
    advice monitor recorded training quality compl[yi] laws?\\b legal regulat applicable
    polic(?:y|ies) privacy personal.data protect copyright rights.reserved disclaimer notice caution
    warning registered limited ltd\\b plc\\b company firm\\b employer organi[sz]ation
    entity individual england wales authority vat\\b external outside originat click links?\\b
    recogni[sz]e safe\\b suspicious private named erase files phishing environment printing
    vertraulich geschützt adressat empfänger absender irrtümlich unbefugt unerlaubt weitergabe
    kopieren vernichten löschen gestattet untersagt haftung diese.e-?mail diese.nachricht
    confidentiel destinata expéditeur interdit diffusion détruire supprimer par.erreur jointes
    ce.message confidencial remitente prohibid divulga por.error elimin adjunto este.mensaje
    riservat mittente vietat vertrouwelijk geadresseerde afzender
"""
_TERM = pattern(rf"\b(?:{'|'.join(_TERMS.split())})")
# Exchange puts this above the first mail from a sender.
_FIRST_CONTACT = pattern(
    r"\[?(?:You|Some people who received this message) don['’]t often get email from\s\S{1,100}"
    r"\sLearn\swhy\sthis\sis\simportant(?:\sat\s\S{1,100})?(?: ?\])?"
)
# No notice asks a question or speaks in the first person singular.
_PERSONAL = pattern(r"\?|\b(?:i|my|me|ich|mein\w*|je|mon|mi)\b(?!\.e\.)")
# A line break ends a sentence unless the text runs on in lower case. Where the break was lost, a
# word that opens sentences shows where it was.
_SENTENCE = pattern(
    r"(?:[^.!?\n ]|(?<=:) | (?!(?:Th(?:is|e)|If|Any|All|We|Please|Although|While|[A-Z]{6,20}:) )"
    r"|[.!?](?![ \n])|\n(?=[a-zß-ÿ(]))+[.!?]?[ \n]?|[.!?\n ][ \n]?"
)

# A notice has this many different terms, and each of its outer sentences has the second number.
NOTICE_TERMS = 4
EDGE_TERMS = 2
# Terms are a sixth to a third of a notice's words. Prose about mail and law has under this share.
TERM_SHARE = 0.14


def without_notices(text: str) -> str:
    if "t often get email from" in text:
        text = _FIRST_CONTACT.sub("", text)
    if not _is_about_itself(text):
        return text
    kept: list[str] = []
    judged = ((sentence, _terms(sentence)) for sentence in _SENTENCE.findall(text))
    for _, group in groupby(judged, lambda pair: bool(pair[1])):
        run, terms = zip(*group, strict=True)
        inner = [at for at, each in enumerate(terms) if _can_be_edge(run[at], each)]
        start, stop = (inner[0], inner[-1] + 1) if inner else (0, 0)
        if _is_notice("".join(run[start:stop]), [t for each in terms[start:stop] for t in each]):
            kept += [*run[:start], "\n", *run[stop:]]
        else:
            kept += run
    return "".join(kept)


def _terms(sentence: str) -> list[str]:
    lowered = sentence.lower().replace("\n", " ")
    return [] if _PERSONAL.search(lowered) else _TERM.findall(lowered)


def _can_be_edge(sentence: str, terms: list[str]) -> bool:
    is_heading = sentence.isupper() or sentence.rstrip().endswith(":")
    return len(terms) >= EDGE_TERMS or bool(terms and is_heading and len(sentence.split()) <= 2)


def _is_notice(passage: str, terms: list[str]) -> bool:
    return (
        len(set(terms)) >= NOTICE_TERMS
        and len(terms) >= TERM_SHARE * len(passage.split())
        and _is_about_itself(passage)
    )


def _is_about_itself(text: str) -> bool:
    return any(map(text.lower().replace("\n", " ").__contains__, _ABOUT_ITSELF))
