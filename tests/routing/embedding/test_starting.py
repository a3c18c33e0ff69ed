import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from topictree.routing.embedding.encoder import identify_model, load_encoder
from topictree.routing.embedding.export_cache import read_export, write_export
from topictree.routing.embedding.runtime import FastModel
from topictree.routing.embedding.sources import locate
from topictree.routing.text.pipeline import DEFAULT_MODEL

# The hook stops any use of the network, and notes it.
START = """
import json, sys
calls = []
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        calls.append(event)
        raise OSError
sys.addaudithook(refuse)
from topictree.routing.embedding.encoder import identify_model, load_encoder
encoder = load_encoder(identify_model(sys.argv[1]))
encoder.encode(["lost card"] * 200)
modules = [name.partition(".")[0] for name, module in list(sys.modules.items()) if module]
print(json.dumps({"calls": calls, "modules": modules, "runs": type(encoder.model).__name__}))
"""


def start_process(model, **environment):
    # OpenVINO's telemetry turns itself off where CI is set, which would hide a fault.
    inherited = {name: value for name, value in os.environ.items() if name != "CI"}
    process = subprocess.run(
        [sys.executable, "-c", START, str(model)],
        env=inherited | environment,
        capture_output=True,
        text=True,
    )
    assert (process.returncode, process.stderr) == (0, "")
    report = json.loads(process.stdout)
    assert (report["calls"], report["runs"]) == ([], "FastModel")
    return set(report["modules"])


def test_a_warm_start_is_silent_offline_and_imports_no_heavy_library():
    identify_model(DEFAULT_MODEL)
    heavy = {"torch", "transformers", "sentence_transformers", "scipy", "sklearn", "py3langid"}
    assert not start_process(DEFAULT_MODEL) & {*heavy, "lxml", "openvino_telemetry"}


def test_an_export_is_silent_and_runs_no_telemetry(tiny_model, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    modules = start_process(tiny_model, HOME=str(home))
    assert "torch" in modules
    assert "openvino_telemetry" not in modules
    assert not list(home.iterdir())


@pytest.fixture
def exported(tiny_model, restart):
    restart()
    vectors = load_encoder(identify_model(str(tiny_model))).encode(["lost card"]).vectors
    restart()
    return vectors


def test_a_damaged_export_is_made_again(tiny_model, export_cache, exported, restart):
    from safetensors.numpy import load_file

    # No probe holds this token, so no embedding of theirs would show the damage.
    rare_word = load_file(tiny_model / "model.safetensors")["embeddings.word_embeddings.weight"][4]
    rare_word = rare_word.tobytes()
    for name, damage in [
        ("graph.bin", lambda content: content[: len(content) // 2]),
        ("graph.bin", lambda content: content.replace(rare_word, bytes(len(rare_word)))),
        ("tokenizer.json", lambda content: content.replace(b'"##9"', b'"##?"')),
        ("card.json", lambda content: content.replace(b'"room": 30', b'"room": 10')),
        ("card.json", lambda content: b"{"),
    ]:
        (path,) = export_cache.rglob(name)
        damaged = damage(path.read_bytes())
        path.unlink()
        path.write_bytes(damaged)
        restart()
        encoder = load_encoder(identify_model(str(tiny_model)))
        assert np.array_equal(encoder.encode(["lost card"]).vectors, exported)
        assert path.read_bytes() != damaged


def test_an_export_can_be_read_while_others_write_it(tiny_model, export_cache, exported):
    source = locate(str(tiny_model))
    export = read_export(source)
    with ThreadPoolExecutor(2) as writers:
        writes = [writers.submit(write_export, source, source.stamp(), export) for _ in range(20)]
        for _ in range(20):
            assert np.array_equal(read_export(source).graph, export.graph)
    assert not any(write.exception() for write in writes)
    assert not list(export_cache.rglob(".topictree-*"))


def test_a_cache_that_cannot_be_written_costs_only_time(tiny_model, export_cache, restart, caplog):
    export_cache.write_text("a file, where the folder should be")
    restart()
    assert isinstance(load_encoder(identify_model(str(tiny_model))).model, FastModel)
    assert "HF_ASSETS_CACHE" in caplog.text


FORK = """
import os, signal, sys
import numpy as np
from topictree.routing.embedding.encoder import identify_model, load_encoder
from topictree.routing.embedding.reference import ReferenceModel
from topictree.routing.embedding.sources import locate
texts = ["where is my refund"] * 200
encoder, reference = load_encoder(identify_model(sys.argv[1])), ReferenceModel(locate(sys.argv[1]))
def embed():
    return [encoder.encode(texts).vectors, reference.embed(texts)]
expected = embed()
if not os.fork():
    signal.alarm(60)
    sys.exit(0 if np.allclose(embed(), expected, atol=1e-3) else 1)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def test_a_forked_child_embeds_a_batch_and_exits(tiny_model, exported):
    assert subprocess.run([sys.executable, "-c", FORK, str(tiny_model)]).returncode == 0


def test_with_no_home_folder_the_cache_is_a_private_temporary_one(tmp_path):
    script = (
        "import pwd; pwd.getpwuid = {}.__getitem__;"
        "import topictree.routing.embedding.encoder; from huggingface_hub import constants;"
        "print(constants.HF_HUB_CACHE, constants.HF_ASSETS_CACHE, constants.HF_XET_CACHE)"
    )
    environment = {"TMPDIR": str(tmp_path), "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    own = tmp_path / f"topictree-{os.getuid()}"
    for shared in (False, True):
        folders = subprocess.check_output([sys.executable, "-c", script], env=environment).split()
        assert all(folder.startswith(bytes(tmp_path)) for folder in folders)
        assert [folder.startswith(bytes(own)) for folder in folders] == [not shared] * 3
        own.chmod(0o777)
