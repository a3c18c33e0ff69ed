"""Topic ids."""

import hashlib
from collections.abc import Container

# No vowels, so no words; nothing that is misread as another character.
_LETTERS = "bcdfghjkmnpqrstvwxz"
_SYMBOLS = _LETTERS + "23456789"
_LENGTH = 8


def new_id(seed: bytes, taken: Container[str]) -> str:
    """An id drawn from `seed`, which describes the topic's content, and not among `taken`.

    The same corpus thus gets the same ids, while a database restored from a backup, which has
    forgotten the ids it gave out since, cannot give one of them to another subject. An id starts
    with a letter, so that no spreadsheet takes it for a number.
    """
    while True:
        seed = hashlib.sha256(seed).digest()
        number, first = divmod(int.from_bytes(seed, "big"), len(_LETTERS))
        candidate = _LETTERS[first]
        while len(candidate) < _LENGTH:
            number, symbol = divmod(number, len(_SYMBOLS))
            candidate += _SYMBOLS[symbol]
        if candidate not in taken:
            return candidate
