"""A tree built with low effort is served by what requirements-small.txt lists."""

import json
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from tests.routing.table.subjects import WordModel, make_texts
from tests.service.servers import environment, serve
from topictree import TopicTree

ROOT = Path(__file__).parents[1]


def names(requirements):
    return {re.match(r"[\w-]+", line)[0].lower().replace("_", "-") for line in requirements}


LINES = (ROOT / "requirements-small.txt").read_text().splitlines()
SMALL = names(line for line in LINES if not line.startswith("#"))
FULL = names(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])


def test_a_low_effort_tree_is_imported_served_and_erased_from_with_no_other_library(tmp_path):
    texts = make_texts(600, seed=0)[0]
    tree = TopicTree.from_texts(texts, model=WordModel(), topics=6, effort="low")
    tree.save(tmp_path / "low.topictree", with_text=True)
    absent = [m for m, owners in packages_distributions().items() if names(owners) & (FULL - SMALL)]
    assert {"torch", "openvino", "scipy"} <= set(absent)
    (tmp_path / "sitecustomize.py").write_text(
        f"import sys\nsys.modules.update(dict.fromkeys({absent}))\n"
    )
    small = {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])}
    url = f"sqlite:///{tmp_path / 'small.db'}"

    def topictree(*arguments):
        command = [sys.executable, "-m", "topictree", *map(str, arguments)]
        return subprocess.run(command, env=environment(url) | small, capture_output=True, text=True)

    imported = topictree("import", tmp_path / "low.topictree")
    assert imported.returncode == 0, imported.stderr
    expected = tree.route(["carda cardb anyc"])[0].to_json()
    assert json.loads(topictree("route", "carda cardb anyc", "--json").stdout) == expected
    assert "which is not installed" in topictree("build", "--fresh").stderr
    with serve(url, "--no-builds", env=small) as server:
        body = {"text": "carda cardb anyc"}
        assert server.client.post("/v1/trees/default/route", json=body).json() == expected
        erased = server.admin.delete(f"/v1/admin/trees/default/documents/{tree.ids[0]}")
        assert erased.is_success, erased.text
