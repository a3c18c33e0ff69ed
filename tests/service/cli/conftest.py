import io
import json
import os
from dataclasses import dataclass

import numpy as np
import pytest

from tests.service.samples import subject_batch
from topictree.service.cli.main import run


@dataclass(frozen=True)
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code in (0, 3), self.err
        return json.loads(self.out)

    @property
    def lines(self):
        assert self.code == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def refusal(self):
        """The sentence of a command that failed as it should."""
        assert self.code == 1, self.err
        assert "unforeseen" not in self.err
        return self.err.splitlines()[-1]


@pytest.fixture
def topictree(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, in an empty folder with its own database."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("TOPICTREE_")]:
        monkeypatch.delenv(name)

    def command(*arguments, stdin=None):
        given = stdin.encode() if isinstance(stdin, str) else stdin or b""
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(given), "utf-8"))
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            run([str(argument) for argument in arguments])
        return Run(ended.value.code, *capsys.readouterr())

    return command


@pytest.fixture
def corpus(tmp_path):
    """Saves well-separated subjects, and gives the arguments that name the file and its vectors."""

    def save(name="corpus", **subjects):
        batch = subject_batch(**subjects)
        with (tmp_path / f"{name}.jsonl").open("w") as file:
            for id, text in zip(batch.ids, batch.texts, strict=True):
                print(json.dumps({"id": id, "text": text, "label": id.split("-")[0]}), file=file)
        np.save(tmp_path / f"{name}.npy", batch.vectors)
        return f"{name}.jsonl", "--vectors", f"{name}.npy"

    return save


@pytest.fixture
def built(topictree, corpus):
    """A tree of four leaves and 120 documents, as `show --json` gives it."""
    return topictree("build", *corpus(), "--topics", 4, "--json").json
