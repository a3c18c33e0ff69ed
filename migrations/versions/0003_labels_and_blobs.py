"""Documents get labels, dates and fields. Versions become lists of checksummed blobs."""

import json
import struct
from typing import Any

import sqlalchemy as sa
from alembic import op
from xxhash import xxh3_64, xxh3_128_hexdigest

revision = "0003"
down_revision = "0002"

BLOB_BYTES = 2**18
TOPICS_IN_A_BLOB = 128


def upgrade() -> None:
    _extend_documents()
    _extend_trees()
    _add_tables()
    _add_search_index()
    _checksum_vectors()
    _move_versions_to_blobs()


def _extend_documents() -> None:
    sqlite = op.get_bind().dialect.name == "sqlite"
    # SQLite's table is copied, to keep the long columns last.
    with op.batch_alter_table("documents", recreate="always" if sqlite else "never") as table:
        for column in _details():
            table.add_column(column, insert_before="text" if sqlite else None)
    op.execute("UPDATE documents SET time = arrival")
    op.create_index("ix_documents_tree_time_key", "documents", ["tree", "time", "key"])
    for column in (
        *(sa.Column(name, sa.BigInteger) for name in ("replaced", "vector_digest", "arrival")),
        *_details(),
        sa.Column("text", sa.Text),
    ):
        op.add_column("earlier_texts", column)


def _details() -> list[sa.Column[Any]]:
    return [
        sa.Column("time", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("dated", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("fields_digest", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("label", sa.Text, nullable=False, server_default=""),
        sa.Column("fields", sa.Text, nullable=False, server_default=""),
    ]


def _extend_trees() -> None:
    op.create_table(
        "scrubs", *_required(stamp=sa.Text), sa.PrimaryKeyConstraint("stamp", name="pk_scrubs")
    )
    op.execute("INSERT INTO scrubs SELECT unscrubbed FROM trees WHERE unscrubbed IS NOT NULL")
    # Columns are renamed and not dropped, which SQLite can only do from 3.35.
    op.execute("ALTER TABLE trees RENAME COLUMN unscrubbed TO column_choices")
    op.add_column("trees", sa.Column("last_arrival", sa.BigInteger))
    op.execute(
        "UPDATE trees SET column_choices = NULL,"
        " last_arrival = (SELECT max(arrival) FROM documents WHERE tree = trees.name)"
    )


def _add_tables() -> None:
    _create_of_tree("blobs", ["digest"], digest=sa.Text, data=sa.LargeBinary)
    _create_of_tree(
        "filing_index",
        ["part"],
        part=sa.Integer,
        filed_in=sa.Integer,
        newest=sa.BigInteger,
        oldest=sa.BigInteger,
        data=sa.LargeBinary,
    )
    if op.get_bind().dialect.name == "postgresql":
        for table in ("blobs", "filing_index"):
            op.execute(f"ALTER TABLE {table} ALTER data SET STORAGE EXTERNAL")


def _add_search_index() -> None:
    op.create_table(
        "search_parts",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False),
        *_required(tree=sa.Text, newest=sa.BigInteger, oldest=sa.BigInteger, size=sa.Integer),
        sa.Column("text_bytes", sa.BigInteger),
        *_required(entries=sa.LargeBinary),
        sa.PrimaryKeyConstraint("id", name="pk_search_parts"),
        sa.ForeignKeyConstraint(
            ["tree"], ["trees.name"], "fk_search_parts_tree", ondelete="CASCADE"
        ),
    )
    op.create_index("ix_search_parts_tree", "search_parts", ["tree"])
    op.create_table(
        "search_postings",
        *_required(part=sa.BigInteger, bucket=sa.Integer, data=sa.LargeBinary),
        sa.PrimaryKeyConstraint("part", "bucket", name="pk_search_postings"),
        sa.ForeignKeyConstraint(
            ["part"], ["search_parts.id"], "fk_search_postings_part", ondelete="CASCADE"
        ),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE search_parts ALTER entries SET STORAGE EXTERNAL")
        op.execute("ALTER TABLE search_postings ALTER data SET STORAGE EXTERNAL")
    for (tree,) in _run("SELECT name FROM trees").all():
        query = "SELECT time, key FROM documents WHERE tree = :tree ORDER BY time"
        if rows := _run(query, tree=tree).all():
            _run(
                "INSERT INTO search_parts (tree, newest, oldest, size, entries)"
                " VALUES (:tree, :newest, :oldest, :size, :entries)",
                tree=tree,
                newest=rows[-1].time,
                oldest=rows[0].time,
                size=len(rows),
                entries=b"".join(struct.pack("<qq", *row) for row in rows),
            )


def _checksum_vectors() -> None:
    op.create_table(
        "vector_checksums",
        *_required(block=sa.BigInteger, checksum=sa.Text),
        sa.PrimaryKeyConstraint("block", name="pk_vector_checksums"),
        sa.ForeignKeyConstraint(
            ["block"], ["vector_blocks.id"], "fk_vector_checksums_block", ondelete="CASCADE"
        ),
    )
    for (block,) in _run("SELECT id FROM vector_blocks").all():
        row = _run("SELECT owners, digests, vectors FROM vector_blocks WHERE id = :id", id=block)
        checksum = xxh3_64(b"".join(row.one())).hexdigest()
        _run("INSERT INTO vector_checksums VALUES (:id, :checksum)", id=block, checksum=checksum)


def _move_versions_to_blobs() -> None:
    op.execute("ALTER TABLE versions RENAME COLUMN settings TO content")
    op.add_column("versions", sa.Column("filing", sa.Text, nullable=False, server_default=""))
    stored = _run("SELECT tree, number, filed_in FROM versions WHERE NOT pruned").all()
    this = "WHERE tree = :tree AND number = :number"
    for tree, number, filed_in in stored:
        settings = _run(f"SELECT content FROM versions {this}", tree=tree, number=number).scalar()
        content = {
            "topics": _topics(tree, number),
            "settings": _blobs(tree, settings.encode()),
            "arrays": _arrays(tree, number, "taxonomy"),
        }
        _run(
            f"UPDATE versions SET content = :content, filing = :filing {this}",
            tree=tree,
            number=number,
            content=json.dumps(content),
            filing=json.dumps(_arrays(tree, filed_in, "filing")),
        )
    op.drop_table("topics")
    op.drop_table("version_arrays")


def _topics(tree: str, number: int) -> list[str]:
    table = sa.Table("topics", sa.MetaData(), autoload_with=op.get_bind(), resolve_fks=False)
    names = ("id", "parent", "name", "keywords", "size", "locked", "renamed")
    query = sa.select(*table.c[names]).filter_by(tree=tree, version=number)
    topics = [row._asdict() for row in op.get_bind().execute(query.order_by(table.c.position))]
    starts = range(0, len(topics), TOPICS_IN_A_BLOB)
    return [_blob(tree, json.dumps(topics[n : n + TOPICS_IN_A_BLOB]).encode()) for n in starts]


def _arrays(tree: str, number: int, bundle: str) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    for name, dtype, shape, data in _run(
        "SELECT name, dtype, CAST(shape AS TEXT), data FROM version_arrays"
        " WHERE tree = :tree AND version = :number AND bundle = :bundle ORDER BY name, part",
        tree=tree,
        number=number,
        bundle=bundle,
    ).all():
        array = arrays.setdefault(name, {"dtype": dtype, "shape": json.loads(shape), "blobs": []})
        array["blobs"] += _blobs(tree, data)
    return arrays


def _blobs(tree: str, data: bytes) -> list[str]:
    return [_blob(tree, data[n : n + BLOB_BYTES]) for n in range(0, len(data), BLOB_BYTES)]


def _blob(tree: str, data: bytes) -> str:
    digest = xxh3_128_hexdigest(data)
    insert = "INSERT INTO blobs VALUES (:tree, :digest, :data) ON CONFLICT DO NOTHING"
    _run(insert, tree=tree, digest=digest, data=data)
    return digest


def _run(statement: str, **parameters: Any) -> Any:
    return op.get_bind().execute(sa.text(statement), parameters)


def _create_of_tree(name: str, primary: list[str], /, **types: Any) -> None:
    op.create_table(
        name,
        *_required(tree=sa.Text, **types),
        sa.PrimaryKeyConstraint("tree", *primary, name=f"pk_{name}"),
        sa.ForeignKeyConstraint(["tree"], ["trees.name"], f"fk_{name}_tree", ondelete="CASCADE"),
    )


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]
