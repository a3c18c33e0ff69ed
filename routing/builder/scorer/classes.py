"""Which centroids the scorer treats as one class."""

from dataclasses import dataclass

import numpy as np

from topictree.routing.tree.editor import Editor


@dataclass(frozen=True)
class Classes:
    """First a class for each finest label, which pools the subtopics found beneath it. Then one
    for each other centroid: those of discovered leaves, and those that a person shaped or placed.

    `topics` has the topic of each class, and `of_cells` the class of each of the editor's cells.
    A class has the same key in two versions if it is the same label, or the very same centroid.
    """

    topics: list[str]
    pooled: int
    of_cells: np.ndarray
    keys: list[str | bytes]

    @classmethod
    def of(cls, editor: Editor) -> "Classes":
        outline = editor.outline
        labelled = [topic for topic in outline.topics if topic.labelled]
        coarse = {above.id for topic in labelled for above in outline.paths[topic.id][:-1]}

        def pool(topic: str) -> str | None:
            label = outline.label_holder(topic)
            below = [t.id for t in outline.paths[topic]]
            below = below[below.index(label) :] if label else []
            curated = editor.shaped.intersection(below) or editor.moved.intersection(below[1:])
            return None if curated or label in coarse else label

        pools = [pool(cell.topic) for cell in editor.cells]
        with_cells = {above.id for cell in editor.cells for above in outline.paths[cell.topic]}
        bare = {t.id for t in labelled if t.id not in coarse and t.id not in with_cells}
        labels = sorted({*filter(None, pools), *bare})
        numbers = {label: number for number, label in enumerate(labels)}
        topics, keys, of_cells = list(labels), list[str | bytes](labels), []
        for cell, label in zip(editor.cells, pools, strict=True):
            of_cells.append(numbers[label] if label else len(topics))
            if not label:
                topics.append(cell.topic)
                keys.append(cell.centroid.tobytes())
        return cls(topics, len(labels), np.array(of_cells, np.intp), keys)

    def __len__(self) -> int:
        return len(self.topics)

    def under(self, editor: Editor, topics: list[str]) -> np.ndarray:
        """(topics, classes): whether the class lies at or under the topic, or pools it."""
        paths = editor.outline.paths
        places = {topic: place for place, topic in enumerate(topics)}
        found = np.zeros((len(topics), len(self)), np.float32)
        for kind, topic in enumerate(self.topics):
            related = [above.id for above in paths[topic]]
            related += editor.under(topic) if kind < self.pooled else []
            found[[places[other] for other in related if other in places], kind] = 1
        return found

    def answers(self, editor: Editor) -> tuple[list[str], np.ndarray]:
        """The labels and discovered leaves, and (classes, answers): which each class gives."""
        holders = [editor.outline.label_holder(topic) or topic for topic in self.topics]
        answers, numbers = np.unique(holders, return_inverse=True)
        return answers.tolist(), np.eye(len(answers), dtype=np.float32)[numbers]
