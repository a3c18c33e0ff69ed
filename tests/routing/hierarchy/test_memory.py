import numpy as np
import pytest

from topictree.routing.errors import InvalidInput
from topictree.routing.hierarchy.linkage import linkage
from topictree.routing.hierarchy.memory import available_memory


@pytest.mark.parametrize(("method", "size"), [("chamfer", 4), ("single", 4), ("average", 8)])
def test_a_linkage_that_cannot_fit_is_refused_with_its_size_and_a_way_out(method, size):
    with pytest.raises(InvalidInput, match=rf"1,000,000 rows needs {size},000\.00 GB .* Use ward"):
        linkage(np.arange(1e6)[:, None], method)


def plant(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
    return root


def test_the_tightest_control_group_above_the_process_counts(tmp_path):
    files = {
        "proc/self/cgroup": "0::/pods/ours\n",
        "sys/fs/cgroup/pods/ours/memory.max": "max\n",
        "sys/fs/cgroup/pods/ours/memory.current": "100\n",
        "sys/fs/cgroup/pods/memory.max": "5000\n",
        "sys/fs/cgroup/pods/memory.current": "3000\n",
        "sys/fs/cgroup/pods/memory.stat": "anon 2000\ninactive_file 700\n",
    }
    assert available_memory(plant(tmp_path, files)) == 2700


def test_a_container_with_the_older_control_groups_sees_its_own_at_the_root(tmp_path):
    files = {
        "proc/self/cgroup": "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": "9000\n",
        "sys/fs/cgroup/memory/memory.usage_in_bytes": "1000\n",
    }
    assert available_memory(plant(tmp_path, files)) == 8000


def test_without_control_groups_the_machine_is_the_limit(tmp_path):
    assert 2**20 < available_memory(tmp_path) < 2**50
