"""The guide's commands print what it shows. Its tasks for other targets are in tests/cross."""

import pytest
from guide_harness import FIRMWARE, TASKS, WINDOWS, follow


@pytest.mark.parametrize("task", [task for task in TASKS if task not in (FIRMWARE, WINDOWS)])
def test_a_task_leads_to_its_guilty_line(task, tmp_path):
    follow(task, tmp_path)
