"""The guide's task for Windows leads to its guilty line, with memtrace.exe alone."""

import guide_harness as guide
import pytest
from wine import BUILT, MINGW

pytestmark = pytest.mark.usefixtures("wine")


def test_the_guides_windows_program_leads_to_its_guilty_line(tmp_path):
    replacements = [("gcc ", f"{MINGW}-gcc "), ("memtrace.exe ", f"wine {BUILT}/memtrace.exe ")]
    guide.follow(guide.WINDOWS, tmp_path, replacements=replacements)
