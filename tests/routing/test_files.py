import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from topictree.routing.files import written


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "tree.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), written(path) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    target, link = tmp_path / "tree.csv", tmp_path / "latest.csv"
    target.touch(0o600)
    link.symlink_to(target)
    with written(link) as stream:
        stream.write(b"new")
    assert link.is_symlink() and target.read_text() == "new"
    assert target.stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        read = pool.submit(pipe.read_bytes)
        with written(pipe) as stream:
            stream.write(b"rows")
    assert read.result() == b"rows" and pipe.is_fifo()
