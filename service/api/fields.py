"""The kinds of value that requests share, bounded so that both databases can hold them."""

from typing import Annotated, Any, Literal

from fastapi import Path, Query
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StrictInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from starlette.convertors import PathConvertor, register_url_convertor

from topictree.service.readers.limits import MAX_ID_CHARACTERS
from topictree.service.store.catalog import LARGEST_NUMBER

_MOST_FIELDS = 64

# pydantic refuses a lone surrogate in any string that has a constraint.
Label = Annotated[str, Field(min_length=1, max_length=MAX_ID_CHARACTERS, pattern=r"^[^\x00]*$")]
Count = Annotated[StrictInt, Field(ge=1, le=LARGEST_NUMBER)]


def _one_complaint(message: str) -> WrapValidator:
    """In place of pydantic's error for each member of a union."""

    def check(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(message) from None

    return WrapValidator(check)


DocumentId = Annotated[
    Label | Annotated[StrictInt, Field(ge=-(2**63), lt=2**63)],
    _one_complaint(
        f"An id is a whole number, or 1 to {MAX_ID_CHARACTERS} characters "
        "with no NUL or lone surrogate"
    ),
]
TopicCount = Annotated[
    Count | Literal["auto"], _one_complaint("Input should be a whole number from 1, or 'auto'")
]
BaseVersion = Annotated[
    Count | None, Field(description="Refuse with 409 unless this version is still the active one.")
]

TreeName = Annotated[str, Path(description="The tree's name.", examples=["default"])]
TopicId = Annotated[str, Path(description="A topic id, live or retired.", examples=["k7qm2x"])]
VersionNumber = Annotated[int, Path(ge=1, le=LARGEST_NUMBER, examples=[1])]
AtVersion = Annotated[
    int | None, Query(ge=1, le=LARGEST_NUMBER, description="The active version, if left out.")
]


class Body(BaseModel):
    """A field that we do not know is refused, since ignoring it would do something else."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _has_few_fields(cls, value: Any) -> Any:
        """Naming each of a million unknown fields would take seconds."""
        if isinstance(value, dict) and len(value) > _MOST_FIELDS:
            raise ValueError("The body has too many fields")
        return value


def examples(*bodies: dict[str, Any]) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": list(bodies)})


class _AnyText(PathConvertor):
    # Starlette's `path` stops at a line break, and would read "a\n" as the document "a".
    regex = r"[\s\S]+"


register_url_convertor("anything", _AnyText())
