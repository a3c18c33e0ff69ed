"""The version that a build or an edit starts from."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row

from routing.topics.scoring import Filing
from routing.topics.taxonomy import Taxonomy
from service.store.digests import positions
from service.store.history import taken_ids
from service.store.versions import Members, read_filing, read_taxonomy
from service.trees.embedding import Encoding


@dataclass(frozen=True)
class Base:
    """A version that others are made from, with where it filed its documents."""

    heading: Row[Any]
    taxonomy: Taxonomy
    members: Members
    filing: Filing
    taken: frozenset[str]

    @classmethod
    def read(cls, connection: Connection, heading: Row[Any]) -> "Base":
        members, filing = ([field.name for field in fields(kind)] for kind in (Members, Filing))
        arrays = read_filing(connection, heading, [*members, *filing])
        return cls(
            heading,
            read_taxonomy(connection, heading.tree, heading.number),
            Members(*(arrays[name] for name in members)),
            Filing(*(arrays[name] for name in filing)),
            taken_ids(connection, heading.tree),
        )

    @property
    def encoding(self) -> Encoding:
        return Encoding(self.taxonomy.reading, self.heading.width, self.heading.vectors_since)

    def filing_of(self, members: Members, *, whatever_vector: bool = False) -> Filing:
        """Where each member was filed. Its leaf is -1 if it was not here with the same content."""
        found = positions(members.keys, self.members.keys)
        same = (found >= 0) & (self.members.text_digests[found] == members.text_digests)
        if not whatever_vector:
            same &= self.members.vector_digests[found] == members.vector_digests
        leaves = np.where(same, self.filing.leaves[found], -1)
        return Filing(leaves, self.filing.fits[found], self.filing.margins[found])
