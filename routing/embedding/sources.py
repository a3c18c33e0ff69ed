"""Finding a model by its name, with no network call and no heavy import."""

import os
import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from topictree.routing.errors import Unavailable

# sentence-transformers looks for a name with no owner here.
DEFAULT_OWNER = "sentence-transformers"
_MODEL_FILES = ("modules.json", "config.json")
# Models that were trained with a prefix and name it only in their model cards.
_PREFIXES = {
    r"(?<![a-z\d])e5[-_](small|base|large)(?!.*instruct)": "query: ",
    r"nomic-embed-text": "clustering: ",
    r"modernbert-embed": "search_document: ",
}


def _settle_cache_home() -> None:
    """With no home folder, libraries take "~/.cache" for a folder named "~" in the current one."""
    if Path(os.path.expanduser("~")).is_absolute() or os.environ.get("XDG_CACHE_HOME"):  # noqa: PTH111
        return
    with suppress(OSError):
        folder = Path(tempfile.gettempdir(), f"topictree-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
        found = folder.lstat()
        # Exports are run, so they must not come from a folder that another account can write.
        private = found.st_uid == os.getuid() and not found.st_mode & 0o077
        os.environ["XDG_CACHE_HOME"] = str(folder) if private else tempfile.mkdtemp()


# The hub's client reads its folders once, when it is imported.
_settle_cache_home()


@dataclass(frozen=True)
class ModelSource:
    """An absolute folder, or a hub name with its revision if that is known yet."""

    name: str
    revision: str | None = None

    @property
    def is_folder(self) -> bool:
        return Path(self.name).is_absolute()

    def stamp(self) -> str:
        """Changes whenever the model's files do."""
        if not self.is_folder:
            return f"{self.name}@{self.revision}"
        files = sorted(path for path in Path(self.name).rglob("*") if path.is_file())
        return repr([(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files])


def cannot_load(model: str, reason: str) -> Unavailable:
    return Unavailable(f"The model {model!r} cannot be loaded: {reason}.")


def reason_for(error: Exception) -> str:
    if "trust_remote_code" in str(error):
        return "it needs code of its own to be run, which is never done"
    first_line = str(error).strip().partition("\n")[0] or type(error).__name__
    return first_line.rstrip(".")


def another_model(model: str) -> str:
    return f"The model {model!r} is not the one that this tree was built with."


def documented_prefix(model: str) -> str:
    """What a model's authors say to put before each text, going by its name or its card's."""
    names = [Path(model).name]
    if ModelSource(model).is_folder:
        with suppress(OSError):
            card = Path(model, "README.md").read_text(encoding="utf-8", errors="replace")
            names += re.findall(r"^(?:model-index:\s+- name|base_model):[\s-]+(\S+)", card, re.M)
    known = "\n".join(names).lower()
    return next((prefix for name, prefix in _PREFIXES.items() if re.search(name, known)), "")


def locate(model: str, revision: str | None = None) -> ModelSource:
    """`model` is a folder, a hub name, or `name@revision`; `revision` is a recorded one.

    A hub name with no revision means the one that this machine has, if it has any.
    """
    if not model.strip() or not model.isprintable():
        raise cannot_load(model, "that is neither a name nor a folder")
    # The functions of os answer where those of Path raise: on a name too long or an unknown user.
    path = Path(os.path.expanduser(model))  # noqa: PTH111
    exists = os.access(path, os.F_OK)
    # A recorded hub name stays one, even if a folder of that name has since appeared.
    if path.is_absolute() or model.startswith((".", "~")) or (exists and revision is None):
        if not exists:
            raise cannot_load(model, "there is no such folder")
        if not any(os.access(path / name, os.R_OK) for name in _MODEL_FILES):
            raise cannot_load(
                model, f"it is not a folder with a readable {' or '.join(_MODEL_FILES)}"
            )
        return ModelSource(str(path.resolve()))
    name, _, asked = model.partition("@")
    return downloaded(name, revision or asked or None)


def downloaded(name: str, revision: str | None) -> ModelSource:
    """The full name and the commit, as far as the hub's local cache knows them."""
    from huggingface_hub import constants

    cache = Path(os.environ.get("SENTENCE_TRANSFORMERS_HOME") or constants.HF_HUB_CACHE)
    for full_name in (name,) if "/" in name else (f"{DEFAULT_OWNER}/{name}", name):
        # The layout is documented, and the hub's own look-up is slow to import.
        folder = cache / "--".join(["models", *full_name.split("/")])
        with suppress(OSError):
            return ModelSource(
                full_name, (folder / "refs" / (revision or "main")).read_text().strip()
            )
        if revision and os.access(folder / "snapshots" / revision, os.F_OK):
            return ModelSource(full_name, revision)
    return ModelSource(name, revision)
