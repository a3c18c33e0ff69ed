"""The formats that a version can be exported in."""

from pathlib import Path

from topictree.routing.errors import InvalidInput

# Each format, with the ending of its files.
SUFFIXES = {
    "tree": ".tree",
    "json": ".json",
    "csv": ".csv",
    "newick": ".nwk",
    "linkage": ".npy",
    "svg": ".svg",
    "png": ".png",
    "html": ".html",
    "taxonomy": ".yaml",
}
PICTURES = ("svg", "png")
WITH_TEXT = ("tree", "json", "csv", "html")


def choose_format(given: str | None, output: Path | None) -> str:
    """The format that was named, or else the one that the file's ending stands for."""
    choices = ", ".join(SUFFIXES)
    if given is None:
        for name, suffix in SUFFIXES.items():
            if output is not None and output.suffix.lower() in (suffix, f".{name}"):
                return name
        raise InvalidInput(f"Choose a format: {choices}.", "format")
    if given not in SUFFIXES:
        raise InvalidInput(f"There is no format {given!r}. Choose from {choices}.")
    return given


def picture_format(path: Path) -> str:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in PICTURES:
        raise InvalidInput(f"The picture's name must end in .svg or .png, unlike {path}.")
    return kind
