"""How a version reads text: its cleaning rules, its model and its token table."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from heapq import nsmallest
from typing import Any

import numpy as np

from topictree.routing.embedding.encoder import identify_model, load_encoder
from topictree.routing.embedding.identity import ModelIdentity
from topictree.routing.errors import InvalidInput
from topictree.routing.progress import Progress, silent
from topictree.routing.table.table import TokenTable
from topictree.routing.text.boilerplate import learn_boilerplate
from topictree.routing.text.cleaning import RULES_VERSION, CleaningRules, plain_text
from topictree.routing.text.formula_learning import learn_formulas
from topictree.routing.text.formulas import Formulas
from topictree.routing.text.languages import needs_multilingual_model
from topictree.routing.text.normalization import normalize

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# Distinct texts that a plan is made from: boilerplate in 1% of a corpus shows twenty times.
SAMPLE_SIZE = 2000


@dataclass(frozen=True)
class TextPipeline:
    """With no model, only vectors can be routed. `remark` is for a build to tell its user.

    `table` stands in for the model, and goes when that changes. It is stored apart from the JSON.
    """

    rules: CleaningRules = field(default_factory=CleaningRules)
    model: ModelIdentity | None = None
    remark: str | None = field(default=None, compare=False)
    table: TokenTable | None = None

    def __post_init__(self) -> None:
        if self.table and not (self.model and self.model.key == self.table.model):
            object.__setattr__(self, "table", None)

    def clean(self, text: str) -> str:
        """The text that the model is given; "" for an empty document."""
        return self.rules.clean(text)

    @property
    def lone_table(self) -> TokenTable | None:
        """The table, if that reads every text and the model none."""
        return self.table if self.table and self.table.alone else None

    def with_table(self, table: TokenTable | None) -> "TextPipeline":
        return self if table is self.table else replace(self, table=table)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Cleaned texts, read as the corpus is."""
        if self.lone_table:
            return self.lone_table.predict(texts).vectors
        assert self.model is not None
        return load_encoder(self.model).encode(texts).vectors

    def to_json(self) -> dict[str, Any]:
        return {
            "rules": {
                "shingles": sorted(self.rules.shingles),
                "lines": sorted(self.rules.lines),
                "version": self.rules.version,
                "names": sorted(self.rules.formulas.names),
                "clauses": sorted(self.rules.formulas.clauses),
            },
            "model": self.model.to_json() if self.model else None,
            "remark": self.remark,
        }

    @classmethod
    def from_json(
        cls, fields: Mapping[str, Any], table: TokenTable | None = None
    ) -> "TextPipeline":
        rules, model = fields["rules"], fields["model"]
        version = rules.get("version", 1)
        if version > RULES_VERSION:
            raise InvalidInput(
                "This tree cleans text by the rules of a newer release of topictree."
            )
        shingles, lines, names, clauses = (
            frozenset(rules.get(name, ())) for name in ("shingles", "lines", "names", "clauses")
        )
        return cls(
            CleaningRules(shingles, lines, version, Formulas(names, clauses)),
            ModelIdentity.from_json(model) if model else None,
            fields["remark"],
            table,
        )


def plan_pipeline(
    sample_texts: Iterable[str],
    model: str | None,
    *,
    embeds: bool = True,
    progress: Progress = silent,
) -> TextPipeline:
    """Learn the boilerplate of raw texts, in any order, and settle on a model.

    `embeds` is false where the vectors are supplied. Then no model is chosen, since only the user
    can know which one made them.
    """
    progress("learning boilerplate")
    sample = _sample(sample_texts)
    copies: Counter[str] = Counter()
    for text, count in sample.items():
        copies[CleaningRules().read(text, by_sentence=True)] += count
    del copies[""]
    formulas = learn_formulas(normalize(plain_text(text)) for text in sample)
    rules = replace(learn_boilerplate(copies), formulas=formulas)
    if model is None and not embeds:
        return TextPipeline(rules)
    remark = None
    if model is None and needs_multilingual_model([rules.clean(text) for text in copies]):
        model = MULTILINGUAL_MODEL
        remark = (
            f"Much of the corpus is not in English, so the multilingual model {model} reads it."
        )
    progress("loading the model")
    return TextPipeline(rules, identify_model(DEFAULT_MODEL if model is None else model), remark)


def _sample(texts: Iterable[str]) -> dict[str, int]:
    """Texts with their numbers of copies, chosen by hash."""
    copies = Counter(texts)
    return {text: copies[text] for text in nsmallest(SAMPLE_SIZE, copies, key=_rank)}


def _rank(text: str) -> bytes:
    return blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest()
