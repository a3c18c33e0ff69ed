"""Embeddings from an OpenAI-compatible endpoint."""

import re

import numpy as np

from topictree.routing.endpoint import Endpoint, Rejected

ENDPOINT = Endpoint("TOPICTREE_EMBEDDINGS")
# OpenAI takes 2,048 inputs and 300,000 tokens in a request. This many windows of prose are a fifth
# of that, and a server with no GPU answers them within the timeout.
REQUEST_TEXTS = 128
# Every model reads this many characters, so a shorter text was not rejected for its length.
ALWAYS_FITS = 32


class EmbeddingsApi:
    """No server publishes its limits, so a rejected request is halved: first its list of texts,
    then a lone text, which gets the mean of its halves' vectors.
    """

    def __init__(self, model: str) -> None:
        self._model = model
        self._request_texts = REQUEST_TEXTS
        self._texts_halved = 0

    def encode(self, texts: list[str]) -> np.ndarray:
        if tried := len(texts) <= self._request_texts:
            try:
                return self._request(texts)
            except Rejected:
                if len(texts) == 1 and len(texts[0].strip()) <= ALWAYS_FITS:
                    raise
        if len(texts) == 1:
            return self._encode_halves(texts[0].strip())
        halved_before, middle = self._texts_halved, (len(texts) + 1) // 2
        first, second = self.encode(texts[:middle]), self.encode(texts[middle:])
        if first.shape[1] != second.shape[1]:
            raise ENDPOINT.failure("gave embeddings of different widths")
        if tried and self._texts_halved == halved_before:
            # No one text was at fault, so later requests need not meet the same limit again.
            self._request_texts = min(self._request_texts, middle)
        return np.concatenate([first, second])

    def _encode_halves(self, text: str) -> np.ndarray:
        self._texts_halved += 1
        middle = len(text) // 2
        if space := re.search(r"\s", text[middle : middle + ALWAYS_FITS // 2]):
            middle += space.start()
        return self.encode([text[:middle].strip(), text[middle:].strip()]).mean(0, keepdims=True)

    def _request(self, texts: list[str]) -> np.ndarray:
        body = {"model": self._model, "input": texts, "encoding_format": "float"}
        answer = ENDPOINT.post("embeddings", body)
        try:
            # Results may come in any order.
            by_index = {item["index"]: item["embedding"] for item in answer["data"]}
            vectors = np.array([by_index[row] for row in range(len(texts))], np.float32)
            if vectors.ndim == 2 and len(answer["data"]) == len(texts):
                return vectors
        except (LookupError, TypeError, ValueError):
            pass
        raise ENDPOINT.failure("did not answer with one embedding for each text")
