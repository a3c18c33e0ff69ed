"""Every setting, read from the environment."""

from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from topictree.routing.errors import InvalidInput

PREFIX = "TOPICTREE_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True)

    database_url: str = Field(
        default="sqlite:///topictree.db", description="SQLite, or PostgreSQL by its usual URL."
    )
    admin_token: SecretStr | None = Field(
        default=None, description="Opens the admin endpoints, and routing. Unset, they refuse."
    )
    api_token: SecretStr | None = Field(
        default=None,
        description="Opens routing. Unset, routing is open and only loopback is served.",
    )
    dask_scheduler: str | None = Field(
        default=None, description="Address of a Dask scheduler that runs the shardable stages."
    )
    allowed_hosts: Annotated[tuple[str, ...], NoDecode] = Field(
        default=(),
        description="Host names, separated by commas, that a server with no API token answers to "
        "besides loopback.",
    )
    allowed_models: Annotated[tuple[str, ...], NoDecode] = Field(
        default=(),
        description="Models, separated by commas, that a tree imported over HTTP may name besides "
        "the default ones and those in use.",
    )
    max_tree_file_bytes: PositiveInt = Field(
        default=256 * 2**20, description="The largest tree file that the server takes."
    )
    max_upload_bytes: PositiveInt = Field(
        default=256 * 2**20, description="The largest file of documents that the server takes."
    )
    max_body_bytes: PositiveInt = Field(
        default=10 * 2**20, description="The largest request body that the server reads."
    )
    max_batch_documents: PositiveInt = Field(
        default=1000, description="The most documents or ids in one request."
    )
    max_text_characters: PositiveInt = Field(
        default=200_000, description="The longest text that the server routes."
    )
    max_queued_requests: PositiveInt = Field(
        default=512,
        description="Single routing requests that may wait for the model, in each server process.",
    )
    max_queued_batches: PositiveInt = Field(
        default=64,
        description="Batch routing requests that may wait for the model, in each server process.",
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="The server's least log level. Each request is logged at info."
    )
    job_lease_seconds: PositiveFloat = Field(
        default=30,
        description="How long after a worker falls silent another may take over its build.",
    )
    job_stall_seconds: PositiveFloat = Field(
        default=1800,
        description="A queued or scheduled build that reports no progress for this long is failed.",
    )
    build_niceness: int = Field(
        default=10,
        ge=0,
        le=19,
        description="How far the priority of queued and scheduled builds is lowered.",
    )

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _split_hosts(cls, value: Any) -> Any:
        return value.lower().replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("allowed_models", mode="before")
    @classmethod
    def _split_models(cls, value: Any) -> Any:
        if isinstance(value, str):
            return [name.strip() for name in value.split(",") if name.strip()]
        return value

    @field_validator("log_level", mode="before")
    @classmethod
    def _ignore_case(cls, value: str) -> str:
        return value.lower()

    @field_validator("admin_token", "api_token")
    @classmethod
    def _trim_token(cls, token: SecretStr | None) -> SecretStr | None:
        """A token read from a file often ends in a newline, which no header can carry."""
        if token is None:
            return None
        if not (trimmed := token.get_secret_value().strip()):
            raise ValueError("a token cannot be blank")
        return SecretStr(trimmed)

    @field_validator("api_token")
    @classmethod
    def _differ_from_admin(cls, token: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if token is not None and token == info.data.get("admin_token"):
            raise ValueError(
                f"it equals {PREFIX}ADMIN_TOKEN, so every client could read and erase documents"
            )
        return token


def read_settings() -> Settings:
    """The settings, or a sentence that names the wrong variable without showing its value."""
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        variable = f"{PREFIX}{fault['loc'][0]}".upper()
        reason = fault["msg"].removeprefix("Value error, ")
        raise InvalidInput(f"{variable} is not valid: {reason}.") from None
