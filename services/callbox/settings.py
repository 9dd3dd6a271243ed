"""Operator settings, read from `CALLBOX_*` environment variables."""

import os
import socket
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import BeforeValidator, Field, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from callbox.learning.embedders.birdnet import release


def _build_list_validator(separator: str) -> BeforeValidator:
    return BeforeValidator(
        lambda value: (
            [part.strip() for part in value.split(separator) if part.strip()] if isinstance(value, str) else value
        )
    )


def _count_usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CALLBOX_", env_ignore_empty=True, secrets_dir=os.environ.get("CALLBOX_SECRETS_DIR") or None
    )

    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("callbox", appauthor=False))
    # Empty means laptop mode's SQLite file in `data_dir`.
    database_url: str = ""
    broker_url: str = ""
    # The default is `folder` on SQLite and `database` on Postgres.
    blobs: Literal["folder", "database"] | None = None

    birdnet_path: Path | None = None
    birdnet_url: str = release.URL
    silero_path: Path | None = None
    silero_url: str = "https://github.com/snakers4/silero-vad/raw/v6.2/src/silero_vad/data/silero_vad.onnx"
    onnx_provider: str = "CPUExecutionProvider"
    embed_threads: int = Field(default_factory=_count_usable_cores, ge=1)

    # The external URL, if it differs from the listening address.
    public_url: str = ""
    # The host address on which Compose publishes the port.
    publish_on: str = ""
    allowed_hosts: Annotated[list[str], NoDecode, _build_list_validator(",")] = []
    allowed_folders: Annotated[list[Path], NoDecode, _build_list_validator(os.pathsep)] = []

    max_upload_gb: float = Field(default=64, gt=0)
    audio_cache_gb: float = Field(default=20, gt=0)
    tile_cache_gb: float = Field(default=2, gt=0)
    job_lease_s: float = Field(default=60, gt=0)
    # Recorded on the jobs that this process claims. `serve` sets it for each of its workers.
    worker_name: str = Field(default_factory=lambda: f"{socket.gethostname()}:{os.getpid()}")
    clip_lease_s: float = Field(default=600, gt=0)

    log_format: Literal["text", "json"] = "text"
    # `info` adds a line for each request and each job.
    log_level: Literal["info", "warning", "error"] = "warning"

    @field_validator("data_dir", "birdnet_path", "silero_path")
    @classmethod
    def _resolve_path(cls, path: Path | None) -> Path | None:
        return path.expanduser().resolve() if path else None

    @property
    def models_dir(self) -> Path:
        return self.data_dir / "models"

    @property
    def cache_dir(self) -> Path:
        """Holds only data that can be recomputed."""
        return self.data_dir / "cache"

    @property
    def database(self) -> str:
        url = self.database_url or f"sqlite:///{self.data_dir / 'callbox.db'}"
        scheme, _, rest = url.partition("://")
        return f"postgresql+psycopg://{rest}" if scheme in ("postgres", "postgresql") else url

    @property
    def broker(self) -> str:
        return self.broker_url or f"sqla+sqlite:///{self.data_dir / 'broker.db'}"

    @property
    def trusts_local_proxy(self) -> bool:
        """Return whether only the Docker host can connect, and Uvicorn has no explicit list of proxies."""
        is_loopback = self.publish_on.startswith("127.") or self.publish_on.strip("[]") == "::1"
        return is_loopback and not os.environ.get("FORWARDED_ALLOW_IPS")

    @property
    def blobs_in_database(self) -> bool:
        return self.blobs == "database" if self.blobs else not self.database.startswith("sqlite")
