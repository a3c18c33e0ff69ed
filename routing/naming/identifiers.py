"""Addresses, numbers and secrets: what must never reach a name, whole or in pieces."""

import re

import regex

# Stands where something was taken out, so that no phrase is read across the gap.
GAP = " | "

_LABELS = ("password", "passcode", "passphrase", "pwd", "token", "secret", "key", "username")
_AFTER_LABEL = "|".join(f"(?<=(?i:{label}){gap}.)" for label in _LABELS for gap in ("", " "))
# Identifiers that hold spaces. Each search is slow, so it runs only where its cue is found. Its
# repeats are bounded or start once in a word, which keeps it linear in the text.
_SPACED = [
    (re.compile(cue), re.compile(pattern))
    for cue, pattern in [
        # An IBAN, and a British or Canadian postcode.
        (r" (?<=[A-Z]\d\d )", r"\b[A-Z]{2}\d\d(?: [A-Z\d]{2,4}\b){3,8}"),
        (r" \d[A-Z]", r"\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b|\b[A-Z]\d[A-Z] \d[A-Z]\d\b"),
        # A secret after its label.
        ("[:=]", rf"[:=](?:{_AFTER_LABEL}) ?\S+"),
        ("earer ", r"\b[Bb]earer \S{12,}"),
        # An address that is spaced out, veiled or dictated.
        (r"@ |at[\])]", r"(?<!\S)\S+(?: @ | ?[\[(]at[\])] ?)\S+"),
        (
            " dot ",
            r"\b(?:\w{1,30} (?:dot|at) ){0,3}[\w@]{1,64} dot (?:com|org|net|edu|gov|co|io)\b",
        ),
    ]
]

_IDENTIFYING = regex.compile(
    r"""
      [@=\\^{}] | \$\D | \#\w*\d                 # address, handle, assignment, formula, reference
    | [\p{L}\d]\.[\p{L}]{2} | :// | ^\W?/ | /.*/  # host name, file name, path
    | \d(?:\D*\d){3}                             # four digits, however they are parted
    | \p{L}\W?\d{3}                              # ticket, order or flight number
    | \d[\p{L}]+\d | \d.*_ | _.*\d               # letters and digits interleaved
    | (?:\p{Ll}\p{Lu}.*){3}                      # letters of random case
    | (?i: ^\W?(?:sk|pk|rk|gh[pousr]|xox[a-z]|tok|key)[-_][\w-]{12} )  # API key
    | [\p{L}\d]{32} | [\p{L}\d]{12}\d | \d[\p{L}\d]{12}
    """,
    regex.VERBOSE,
)
# No word, even hyphenated and in quotes, is longer; the bound also keeps the search above cheap.
_LONGEST_WORD = 48


def without_spaced_identifiers(text: str) -> str:
    for cue, pattern in _SPACED:
        if cue.search(text):
            text = pattern.sub(GAP, text)
    return text


def is_identifier(chunk: str) -> bool:
    """Whether a run of characters with no space in it is an address, a number or a secret.

    It errs towards yes: a name can spare "node.js", while "2FA", "mp3" and "401k" pass.
    """
    return len(chunk) > _LONGEST_WORD or _IDENTIFYING.search(chunk) is not None
