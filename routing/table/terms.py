"""From texts to the terms that a table knows them by: tokens, and pairs of neighbouring tokens.

Stored tables hold these terms' keys, so nothing here may change how one is made.
"""

import re
import zlib
from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from xxhash import xxh3_64_intdigest

from topictree.routing.embedding.identity import MAX_TOKENS
from topictree.routing.embedding.windows import CHARACTERS_PER_TOKEN

# Token ids lie below this, which itself stands for the start and the end of a text.
TOKENS = 2**22
_READ_CHARACTERS = MAX_TOKENS * CHARACTERS_PER_TOKEN
# The cache takes about 30 MB when it is full. Longer words seldom come twice.
_CACHED_WORDS, _CACHED_LENGTH = 200_000, 24
# Twice the size of the largest multilingual ones.
_TOKENIZER_BYTES = 64 * 2**20
# Thai, kana and Chinese characters stand alone, so their pairs stand for words.
_PIECE = re.compile(r"[^\W\u0e00-\u0eff\u3040-\u9fff]+|\S")


@dataclass(frozen=True)
class TokenTerms:
    """The distinct terms of each text: its row (ascending), the term's key and its count there.

    A token's key is its id, and a pair's is `TOKENS` or more. For each text, `lengths` counts its
    tokens and `truncated` says whether it has more than were read.
    """

    rows: np.ndarray
    keys: np.ndarray
    counts: np.ndarray
    lengths: np.ndarray
    truncated: np.ndarray


class WordTokens(dict[str, bytes]):
    """Each word's token ids, as int32. Looking a word up is many times faster than tokenising it.

    `tokenizer` is a compressed `tokenizer.json`. With none, a token is the hash of a word or mark.
    """

    def __init__(self, tokenizer: bytes) -> None:
        self._tokenizer = None
        if tokenizer:
            from tokenizers import Tokenizer

            unpacked = zlib.decompressobj().decompress(tokenizer, _TOKENIZER_BYTES)
            self._tokenizer = Tokenizer.from_buffer(unpacked)
            self._tokenizer.no_padding()

    def __missing__(self, word: str) -> bytes:
        if self._tokenizer is None:
            pieces = _PIECE.findall(word.casefold())
            ids = [xxh3_64_intdigest(piece.encode()) for piece in pieces]
        else:
            # Byte-level tokenizers know a word by the space before it.
            ids = self._tokenizer.encode(" " + word, add_special_tokens=False).ids
        packed = array("i", [id_ % TOKENS for id_ in ids]).tobytes()
        if len(word) <= _CACHED_LENGTH:
            if len(self) >= _CACHED_WORDS:
                self.clear()
            self[word] = packed
        return packed

    def terms(self, texts: Sequence[str]) -> TokenTerms:
        """Of at most 100,000 cleaned texts."""
        ids_of, edge = self.__getitem__, np.int32(TOKENS).tobytes()
        packed = [b"".join(map(ids_of, text[:_READ_CHARACTERS].split())) for text in texts]
        lengths = np.fromiter(map(len, packed), np.int64, len(texts)) // 4
        truncated = np.fromiter(map(len, texts), np.int64, len(texts)) > _READ_CHARACTERS
        truncated |= lengths > MAX_TOKENS
        lengths = np.minimum(lengths, MAX_TOKENS)
        joined = edge.join([b"", *(ids[: 4 * MAX_TOKENS] for ids in packed), b""])
        tokens = np.frombuffer(joined, np.int32).astype(np.int64)
        # One sort orders by text and by key, and brings repeats together.
        rows = np.repeat(np.arange(len(texts)) << 46, lengths + 1)
        pairs = rows + ((tokens[:-1] + 1) << 23) + tokens[1:]
        singles = (rows + tokens[1:])[tokens[1:] < TOKENS]
        terms, counts = np.unique(np.concatenate([singles, pairs]), return_counts=True)
        return TokenTerms(terms >> 46, terms & (2**46 - 1), counts, lengths, truncated)
