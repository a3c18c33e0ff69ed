"""A routing result, the same in Python, on the command line and over HTTP."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

Status = Literal["routed", "ambiguous", "out_of_scope", "empty", "error"]
Reader = Literal["model", "table"]


@dataclass(frozen=True, slots=True, init=False)
class Step:
    id: str
    name: str
    confidence: float

    def __init__(self, id: str, name: str, confidence: float) -> None:
        # A result has about six. This takes half the time of a frozen dataclass's own.
        _set_id(self, id)
        _set_name(self, name)
        _set_confidence(self, confidence)

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id, "name": self.name, "confidence": self.confidence}


_set_id, _set_name, _set_confidence = (vars(Step)[field.name].__set__ for field in fields(Step))


@dataclass(frozen=True, slots=True)
class Choice:
    """One fork of the walk: the child taken, its likeliest siblings, and which of that child's
    keywords the text holds.
    """

    candidates: tuple[Step, ...]
    matched_keywords: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return {
            "candidates": [step.to_json() for step in self.candidates],
            "matched_keywords": list(self.matched_keywords),
        }


@dataclass(frozen=True, slots=True)
class Part:
    """One subject of a text. `spans` are (start, end) in code points of the text as given."""

    status: Status
    path: tuple[Step, ...]
    label: tuple[str, ...]
    spans: tuple[tuple[int, int], ...]

    @classmethod
    def from_json(cls, part: Mapping[str, Any]) -> "Part":
        spans = tuple((start, end) for start, end in part["spans"])
        return cls(part["status"], _steps(part["path"]), tuple(part["label"]), spans)

    def to_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "path": [step.to_json() for step in self.path],
            "label": list(self.label),
            "spans": [list(span) for span in self.spans],
        }


@dataclass(frozen=True, slots=True)
class RouteResult:
    """`typicality` is None where nothing was scored. `explanation` and `parts` come on
    request.

    `label` has the user's own names on the path. `read_by` is None where there was nothing to read,
    and "model" for a document that came as a vector.
    """

    tree: str
    version: int
    status: Status
    path: tuple[Step, ...] = ()
    alternatives: tuple[Step, ...] = ()
    typicality: float | None = None
    truncated: bool = False
    error: str | None = None
    explanation: tuple[Choice, ...] | None = None
    label: tuple[str, ...] = ()
    read_by: Reader | None = None
    parts: tuple[Part, ...] | None = None

    @classmethod
    def from_json(cls, result: Mapping[str, Any]) -> "RouteResult":
        why = result.get("explanation")
        return cls(
            result["tree"],
            result["version"],
            result["status"],
            _steps(result["path"]),
            _steps(result["alternatives"]),
            result["typicality"],
            result["truncated"],
            result.get("error"),
            why
            and tuple(Choice(_steps(c["candidates"]), tuple(c["matched_keywords"])) for c in why),
            tuple(result["label"]),
            result.get("read_by"),
            tuple(map(Part.from_json, result["parts"])) if "parts" in result else None,
        )

    def to_json(self) -> dict[str, Any]:
        result = {
            "tree": self.tree,
            "version": self.version,
            "status": self.status,
            "path": [step.to_json() for step in self.path],
            "label": list(self.label),
            "alternatives": [step.to_json() for step in self.alternatives],
            "typicality": self.typicality,
            "truncated": self.truncated,
            "read_by": self.read_by,
        }
        if self.error is not None:
            result["error"] = self.error
        if self.explanation is not None:
            result["explanation"] = [choice.to_json() for choice in self.explanation]
        if self.parts is not None:
            result["parts"] = [part.to_json() for part in self.parts]
        return result


def _steps(steps: Iterable[Mapping[str, Any]]) -> tuple[Step, ...]:
    return tuple(Step(step["id"], step["name"], step["confidence"]) for step in steps)
