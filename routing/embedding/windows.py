"""Cutting long texts into windows that a model can read."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tokenizers import Encoding, Tokenizer

# Text is cut at this many characters for each token of the cap before it is tokenised, so that a
# megabyte costs no more than the cap. Prose has about five.
CHARACTERS_PER_TOKEN = 12
# A window ends at a word's end if there is one within this share of its length.
WORD_SEARCH_SHARE = 0.1


@dataclass(frozen=True)
class Windows:
    """The windows of one text, and the weight of each in its embedding."""

    texts: list[str]
    weights: list[int]
    truncated: bool


@dataclass(frozen=True)
class Splitter:
    """`room` is the tokens of text that fit in a window, beside the prompt and special tokens.

    `tokenizer` neither pads nor truncates.
    """

    tokenizer: "Tokenizer"
    room: int

    @classmethod
    def by_words(cls, room: int) -> "Splitter":
        """For a model whose tokenizer is not at hand: a word or a run of marks is one token."""
        from tokenizers import Tokenizer, models, pre_tokenizers

        tokenizer = Tokenizer(models.WordLevel({"word": 0}, unk_token="word"))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        return cls(tokenizer, room)

    @classmethod
    def for_network(cls, network: Any, window: int, prompt: str) -> "Splitter":
        """For a `SentenceTransformer` that reads `window` tokens."""
        from tokenizers import Tokenizer

        theirs = getattr(network, "tokenizer", None)
        theirs = getattr(theirs, "backend_tokenizer", theirs)
        if not isinstance(theirs, Tokenizer):
            # It gives no offsets, so allow two tokens for each word.
            return cls.by_words(window // 2)
        tokenizer = Tokenizer.from_str(theirs.to_str())
        # transformers makes an empty tokenizer, and says nothing, if its files are missing.
        if tokenizer.get_vocab_size() <= len(tokenizer.get_added_tokens_decoder()):
            raise ValueError("its tokenizer's files are missing")
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return cls(tokenizer, window - len(tokenizer.encode(prompt)))

    def after(self, prefix: str) -> "Splitter":
        """The splitter for windows that `prefix` is put before."""
        taken = len(self.tokenizer.encode(prefix, add_special_tokens=False)) if prefix else 0
        return Splitter(self.tokenizer, self.room - taken)

    def split(self, texts: Sequence[str], max_tokens: int) -> list[Windows]:
        room = min(self.room, max_tokens)
        windows = [Windows([text], [1], truncated=False) for text in texts]
        # A token takes at least a byte, so most short texts need no counting.
        rows = [
            row for row, text in enumerate(texts) if len(text) >= room or len(text.encode()) >= room
        ]
        if rows:
            heads = [texts[row][: max_tokens * CHARACTERS_PER_TOKEN] for row in rows]
            encodings = self.tokenizer.encode_batch(heads, add_special_tokens=False)
            for row, head, encoding in zip(rows, heads, encodings, strict=True):
                windows[row] = _cut(head, encoding, room, max_tokens, len(head) < len(texts[row]))
        return windows


def _cut(text: str, encoding: "Encoding", room: int, max_tokens: int, clipped: bool) -> Windows:
    count = len(encoding)
    if count <= room:
        return Windows([text], [1], clipped)
    words, offsets = encoding.word_ids, encoding.offsets
    # The cap is rounded to whole windows, since a sliver of a window says little.
    most = round(max_tokens / room)
    bounds = [0]
    while bounds[-1] < count and len(bounds) <= most:
        end = min(bounds[-1] + room, count)
        if end < count:
            nearby = range(end, end - int(room * WORD_SEARCH_SHARE), -1)
            end = next((at for at in nearby if words[at] != words[at - 1]), end)
        bounds.append(end)
    spans = list(pairwise(bounds))
    return Windows(
        [text[offsets[start][0] : offsets[stop - 1][1]].strip() for start, stop in spans],
        [stop - start for start, stop in spans],
        clipped or bounds[-1] < count,
    )
