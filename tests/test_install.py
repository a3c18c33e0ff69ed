"""The wheel is whole, and does the main job away from the checkout."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.service.samples import subject_batch
from tests.service.servers import environment, serve

ROOT = Path(__file__).parents[1]
INSTALLED_AS = {
    "topictree": "topictree",
    "routing": "topictree/routing",
    "service": "topictree/service",
    "migrations": "topictree/migrations",
}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, since setuptools leaves files behind and packs them into the next wheel."""
    copy = tmp_path_factory.mktemp("source")
    for folder in (*INSTALLED_AS, "tests"):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / folder, copy / folder, symlinks=True, ignore=ignore)
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, copy)
    return copy


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, source)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_source_file_and_nothing_else(source, wheel):
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == {
        f"{package}/{file}"
        for folder, package in INSTALLED_AS.items()
        for file in files_in(source / folder)
    }


def test_an_installed_copy_builds_routes_exports_and_serves(wheel, tmp_path, monkeypatch):
    site = tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, wheel)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(site))
    # A new copy would compile every kernel again, which takes longer than running them uncompiled.
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    for name in ("routing", "service", "migrations"):
        Path(f"{name}.py").write_text("raise SystemExit('A module of the user was imported.')")
    url = f"sqlite:///{tmp_path / 'topictree.db'}"

    def topictree(*arguments):
        return run(site / "bin/topictree", *arguments, env=environment(url))

    where = "import topictree.migrations as m; print(m.__file__)"
    assert Path(run(sys.executable, "-c", where).strip()).is_relative_to(site)

    batch = subject_batch()
    Path("corpus.json").write_text(json.dumps(batch.texts))
    np.save("corpus.npy", batch.vectors)
    vectors = ("--vectors", "corpus.npy")
    topictree("build", "corpus.json", *vectors)
    routes = topictree("route", "--file", "corpus.json", *vectors, "--force", "--json")
    leaf = json.loads(routes.splitlines()[0])["path"][-1]["id"]
    topictree("export", "--output", "tree.html")
    assert leaf in Path("tree.html").read_text()
    with serve(url) as server:
        body = {"vector": batch.vectors[0].tolist(), "force": True}
        served = server.client.post("/v1/trees/default/route", json=body)
        assert served.json()["path"][-1]["id"] == leaf
        assert "<script" in server.client.get("/").text
