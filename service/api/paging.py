"""Lists that can grow come a page at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Query
from pydantic import BaseModel, Field

from topictree.service.store.catalog import LARGEST_NUMBER

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_offset: int | None = Field(description="The next page's `offset`; null on the last.")


@dataclass(frozen=True)
class _Paging:
    limit: Annotated[int, Query(ge=1, le=1000, description="The most items to give.")] = 100
    offset: Annotated[int, Query(ge=0, le=LARGEST_NUMBER, description="Items to skip.")] = 0

    def of(self, listing: Callable[..., list[Item]], *arguments: Any) -> Page[Item]:
        items = listing(*arguments, limit=self.limit + 1, offset=self.offset)
        next_offset = self.offset + self.limit if len(items) > self.limit else None
        return Page(items=items[: self.limit], next_offset=next_offset)


Paging = Annotated[_Paging, Depends()]
