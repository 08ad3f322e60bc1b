"""`make install` in a clone, which builds the whole project again."""

import shutil

from harness import run
from test_packages import BUILD_SECONDS, CHECKOUT, assert_records_reports_and_opens
from test_packages import git_url, shared  # noqa: F401


def test_make_install_works_from_a_clone_that_is_then_deleted(git_url, shared):  # noqa: F811
    clone = shared / "clone"
    run("git", "clone", git_url, clone)
    # Spares the registry a second visit.
    shutil.copytree(CHECKOUT / "web/node_modules", clone / "web/node_modules", symlinks=True)
    run("make", "install", f"PREFIX={shared}/prefix", cwd=clone, timeout=BUILD_SECONDS)
    shutil.rmtree(clone)
    assert_records_reports_and_opens(shared / "prefix", shared)
