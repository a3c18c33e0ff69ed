from datetime import timedelta

import pytest
from sqlalchemy import select, update

from topictree.service.store.schema import UtcDateTime, metadata
from topictree.service.store.tables import documents


@pytest.fixture
def pass_days(database):
    """Age everything in the database, as if so many days had gone by."""

    def age(days):
        span = timedelta(days=days)
        with database.write() as connection:
            for table in metadata.tables.values():
                for column in (c for c in table.c if isinstance(c.type, UtcDateTime)):
                    times = connection.scalars(select(column).where(column.is_not(None)).distinct())
                    for time in sorted(times):
                        earlier = update(table).values({column: time - span})
                        connection.execute(earlier.where(column == time))
            microseconds = span // timedelta(microseconds=1)
            connection.execute(update(documents).values(arrival=documents.c.arrival - microseconds))

    return age
