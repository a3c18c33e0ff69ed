from sqlalchemy import select

from topictree.service.store.database import Database
from topictree.service.store.documents import of_tree
from topictree.service.store.tables import documents


def test_sqlite_reads_a_whole_tree_in_the_order_of_its_table(tmp_path):
    query = select(documents.c.key, documents.c.time, documents.c.id).where(of_tree("default"))
    with Database(f"sqlite:///{tmp_path}/trees.db") as database, database.read() as connection:
        sql = query.compile(connection, compile_kwargs={"literal_binds": True})
        [step] = connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}").all()
    assert "ix_documents_tree_captured_dropped_at" in step.detail
