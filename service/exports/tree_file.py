"""A stored version as the content of a tree file."""

import json

import numpy as np

from topictree.routing.digests import digest_texts
from topictree.routing.library.details import Details
from topictree.routing.library.snapshot import Snapshot
from topictree.service.documents.corpus import read_into_memory
from topictree.service.documents.selection import Selection
from topictree.service.policy import get_columns
from topictree.service.store.database import Database
from topictree.service.store.documents import NO_DATE, from_arrival, read_texts
from topictree.service.store.history import ancestry, changes_along, read_lineage, taken_ids
from topictree.service.store.tables import documents
from topictree.service.store.versions import LoadedVersion
from topictree.service.versions.loading import vector_source_of


def snapshot_of(database: Database, version: LoadedVersion, *, with_text: bool) -> Snapshot:
    """`version` is from `load_build`. A document that is gone leaves no id and no digest, and the
    texts are those of the version's documents as they are now.
    """
    tree, members = version.tree, version.members
    with database.read() as connection:
        history, chain = read_lineage(connection, tree), ancestry(connection, tree, version.number)
        taken = taken_ids(connection, tree)
        keys = version.keys if with_text else version.keys[:0]
        stored = Selection.of_keys(database, connection, tree, keys)
        live = stored[~stored.ledger.dropped]
        fields = read_texts(connection, live.ledger.keys, documents.c.fields)
    dates = zip(live.ledger.ids, live.ledger.dates.tolist(), strict=True)
    details = Details(
        {id_: from_arrival(date) for id_, date in dates if date != NO_DATE},
        {id_: json.loads(own) for id_, own in zip(live.ledger.ids, fields, strict=True) if own},
        get_columns(database, tree),
    )
    ids = [name or "" for name in version.ids]
    present = np.array(list(map(bool, ids)), bool)
    return Snapshot(
        version.fitted,
        tuple(changes_along(history, chain, {number for number, _ in history} - chain)),
        taken,
        ids,
        members.text_digests * present,
        members.vector_digests * present,
        digest_texts(ids)[present],
        read_into_memory(live, vector_source_of(version)) if len(live) else None,
        details=details,
    )
