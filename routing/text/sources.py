"""Finding a model by its name, with no network call and no heavy import."""

import os
from dataclasses import dataclass
from pathlib import Path

from routing.errors import Unavailable

# sentence-transformers looks for a name with no owner here.
_DEFAULT_OWNER = "sentence-transformers"


@dataclass(frozen=True)
class Source:
    """An absolute folder, or a hub name with its revision if that is known yet."""

    name: str
    revision: str | None = None

    @property
    def is_folder(self) -> bool:
        return Path(self.name).is_absolute()

    def stamp(self) -> str:
        """Changes whenever the model's files may have."""
        if not self.is_folder:
            return f"{self.name}@{self.revision}"
        files = sorted(path for path in Path(self.name).rglob("*") if path.is_file())
        return repr([(path, (stat := path.stat()).st_size, stat.st_ctime_ns) for path in files])


def locate(model: str, revision: str | None = None) -> Source:
    """`model` is a folder, a hub name, or `name@revision`.

    A hub name with no revision means the one that this machine has, if it has any.
    """
    if not model.strip() or not model.isprintable():
        raise Unavailable(f"The model {model!r} cannot be loaded: that is not a name or a folder.")
    path = Path(os.path.expanduser(model))  # noqa: PTH111 (Path's own raises on an unknown user)
    if revision is None and os.path.isdir(path):  # noqa: PTH112 (and on a name that is too long)
        return Source(str(path.resolve()))
    if path.is_absolute() or model.startswith((".", "~")):
        if os.path.isdir(path):  # noqa: PTH112
            return Source(str(path))
        raise Unavailable(f"The model {model!r} cannot be loaded: there is no such folder.")
    name, _, asked = model.partition("@")
    return downloaded(name, revision or asked or None)


def downloaded(name: str, revision: str | None) -> Source:
    """The full name and the commit, as far as the hub's local cache knows them."""
    from huggingface_hub import constants

    cache = Path(os.environ.get("SENTENCE_TRANSFORMERS_HOME") or constants.HF_HUB_CACHE)
    for full_name in (name,) if "/" in name else (f"{_DEFAULT_OWNER}/{name}", name):
        # The layout is documented; the hub's own look-up takes longer to import than we to start.
        folder = cache / "--".join(["models", *full_name.split("/")])
        try:
            return Source(full_name, (folder / "refs" / (revision or "main")).read_text().strip())
        except OSError:
            if revision and os.path.isdir(folder / "snapshots" / revision):  # noqa: PTH112
                return Source(full_name, revision)
    return Source(name, revision)
