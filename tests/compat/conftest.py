"""Other people's programs, installed under the build directory on first use."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))

from harness import BUILD_DIR  # noqa: E402

PROGRAMS_DIR = BUILD_DIR.resolve() / "compat"


@pytest.fixture(autouse=True, scope="session")
def own_home(tmp_path_factory):
    """Keeps the tests away from the user's options."""
    os.environ["XDG_CONFIG_HOME"] = str(tmp_path_factory.mktemp("config"))


def from_conda_forge(name, program, *packages):
    path = PROGRAMS_DIR / name / "bin" / program
    if not path.exists():
        if not shutil.which("micromamba"):
            pytest.fail(f"{program} comes from conda-forge; install micromamba", pytrace=False)
        flags = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
        command = ["micromamba", "create", *flags, "--prefix", PROGRAMS_DIR / name, *packages]
        subprocess.run(command, check=True)
    return path


@pytest.fixture(scope="session")
def duckdb():
    return from_conda_forge("duckdb", "duckdb", "duckdb-cli>=1.1")


@pytest.fixture(scope="session")
def python_with_pyarrow():
    return from_conda_forge("pyarrow", "python", "pyarrow")


@pytest.fixture(scope="session")
def spark_sql():
    java = [] if shutil.which("java") else ["openjdk=17"]
    return from_conda_forge("spark", "spark-sql", "pyspark>=3.5", *java)


@pytest.fixture(scope="session")
def go_pprof():
    """`go tool pprof`, which takes minutes to compile itself into an empty cache."""
    command = [from_conda_forge("go", "go", "go-nocgo"), "tool", "pprof"]
    os.environ.update(GOCACHE=str(PROGRAMS_DIR / "go-cache"), GOTOOLCHAIN="local")
    subprocess.run([*command, "-h"], capture_output=True)
    return command


@pytest.fixture(scope="session")
def speedscope():
    prefix = PROGRAMS_DIR / "speedscope"
    page = prefix / "node_modules/speedscope/dist/release/index.html"
    if not page.exists():
        flags = ["--prefix", prefix, "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run(["npm", "install", *flags, "speedscope@1.25.0"], check=True)
    return page
