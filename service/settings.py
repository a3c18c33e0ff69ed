"""Every setting, read from the environment."""

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TOPICTREE_", env_ignore_empty=True)

    database_url: str = Field(
        "sqlite:///topictree.db", description="SQLite, or PostgreSQL by its usual URL."
    )
    admin_token: SecretStr | None = Field(
        None, description="Opens the admin endpoints, and routing. Unset, they refuse."
    )
    api_token: SecretStr | None = Field(
        None, description="Opens routing. Unset, routing is open and only loopback is served."
    )
    dask_scheduler: str | None = Field(
        None, description="Address of a Dask scheduler that runs the shardable stages."
    )
