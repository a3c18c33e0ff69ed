"""The explorer as one file that needs no server."""

import json
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from hashlib import sha256
from html import escape
from importlib.resources import files

from topictree.routing.tree.outline import Outline
from topictree.service.trees.catalog import TopicSummary

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w-]+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


def explorer_html(
    outline: Outline,
    *,
    tree: str,
    version: int,
    examples: Mapping[str, Sequence[str]] | None = None,
) -> str:
    """The page holds no document text but the `examples`, which are given by topic id."""
    content = {
        "tree": tree,
        "version": version,
        "topics": [asdict(TopicSummary.of(topic)) for topic in outline.topics],
        "examples": {topic: list(texts) for topic, texts in (examples or {}).items()},
    }
    # With no "<" in it, nothing in the data can end its element.
    data = json.dumps(content, separators=(",", ":")).replace("<", "\\u003c")
    script = "\n".join(_modules("offline.js", {}).values())
    style = _static("base.css") + _static("browse.css")
    icon = b64encode(_static("icon.svg").encode()).decode()
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(tree)} · topictree</title>
<link rel="icon" href="data:image/svg+xml;base64,{icon}">
<style>{style}</style>
</head>
<body>
<noscript>This page needs JavaScript to draw the tree.</noscript>
<script type="application/json" id="tree">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def _modules(name: str, found: dict[str, str]) -> dict[str, str]:
    """A module after all that it imports, each made fit to share one scope with the others."""
    if name not in found:
        source = _static(name)
        for imported in _IMPORT.findall(source):
            _modules(imported, found)
        found[name] = _EXPORT.sub("", _IMPORT.sub("", source))
    return found


def _static(name: str) -> str:
    return files("topictree.service.web").joinpath("static", name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
