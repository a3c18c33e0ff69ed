"""The alternatives, on the same vectors as topictree."""

import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.corpora import embedded, load


def kmeans(train: np.ndarray, test: np.ndarray, topics: int) -> np.ndarray:
    from sklearn.cluster import KMeans

    return KMeans(topics, random_state=0).fit(train).predict(test)


def fit_bertopic(texts: list[str], vectors: np.ndarray, topics: int | None):
    """The model as it comes, and the seconds that `fit` took."""
    from bertopic import BERTopic

    model = BERTopic(nr_topics=topics)
    start = time.perf_counter()
    model.fit(texts, vectors)
    return model, time.perf_counter() - start


def route_bertopic(model, texts: list[str], vectors: np.ndarray) -> tuple[list[int], list[int]]:
    """Topics with the outliers as one class, and with each given to its nearest topic."""
    topics = list(model.transform(texts, vectors)[0])
    if -1 not in topics:
        return topics, topics
    return topics, model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors)


if __name__ == "__main__":
    # For a caller that must be able to give up on the fit: a line as it starts, one as it ends.
    import bertopic  # noqa: F401

    folder, name = Path(sys.argv[1]), sys.argv[2]
    inputs = load(folder, name).texts, embedded(folder, name)
    print("fitting", flush=True)
    print(fit_bertopic(*inputs, None)[1], flush=True)
