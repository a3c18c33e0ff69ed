import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import typer

from topictree.service.cli.main import app
from topictree.service.cli.options import SECTIONS

COMMAND = [sys.executable, "-c", "from topictree.service.cli.main import main; main()"]
COMMANDS = typer.main.get_command(app).commands


def test_help_lists_every_command_and_loads_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    assert all(f"\n  {name} " in done.stdout for name in COMMANDS)
    assert all(f"\n{section}:" in done.stdout for section in SECTIONS)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "sqlalchemy", "pydantic", "rich"}


def test_the_release_is_printed(topictree):
    assert topictree("--version").out.startswith("topictree 0.")


def test_a_documents_control_characters_cannot_act_on_the_terminal(topictree):
    hostile = "\x1b]0;title\x07\x9b2J\u202e[red]"
    records = [{"id": f"{hostile}{n}", "text": f"{hostile} {n}", hostile: 1} for n in range(4)]
    Path("a.json").write_text(json.dumps(records))
    np.save("a.npy", np.eye(4))
    source = ("a.json", "--vectors", "a.npy")
    topic = topictree("build", *source, "--json").json["topics"][0]["id"]
    runs = [
        topictree("route", "--file", *source),
        topictree("route", "--file", *source, "--json"),
        topictree("examples", topic),
        topictree("add", *source, "--text-column", "absent"),
    ]
    for run in runs:
        assert "[red]" in run.out + run.err
        assert not set(run.out + run.err) & set("\x1b\x07\x9b\u202e")
    assert runs[1].lines[0]["id"] == records[0]["id"]


def test_an_unforeseen_failure_is_a_sentence_that_quotes_nothing(topictree, monkeypatch):
    def fail():
        raise KeyError("a private text")

    monkeypatch.setattr("topictree.service.settings.read_settings", fail)
    failed = topictree("show")
    assert (failed.code, failed.err.count("\n")) == (1, 1)
    assert "KeyError" in failed.err
    assert "private" not in failed.err
    with pytest.raises(KeyError):
        topictree("--debug", "show")


def test_a_closed_pipe_is_quiet(built):
    with subprocess.Popen(
        [*COMMAND, "show"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as job:
        job.stdout.close()
        assert job.stderr.read() == b""


def test_an_interruption_is_quiet(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell's background jobs ignore Ctrl-C, and hand that on to what they start.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    job = subprocess.Popen([*COMMAND, "add", "-"], cwd=tmp_path, **pipes)
    signal.signal(signal.SIGINT, before)
    with job:
        # More than a pipe holds, so the command is reading by the time this returns.
        job.stdin.write(b"a document\n" * 200_000)
        job.stdin.flush()
        job.send_signal(signal.SIGINT)
        assert job.communicate()[1].strip() == b""
    assert job.returncode == 130
