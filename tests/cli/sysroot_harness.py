"""Builds the test programs for another glibc, one that scripts/install-glibc has unpacked."""

import os
from contextlib import contextmanager
from pathlib import Path

import harness
import pytest


class Sysroot(harness.Target):
    def __init__(self, variable, library_folder):
        self.root = Path(os.environ.get(variable) or pytest.skip(f"{variable} is not set"))
        self.library_path = self.root / library_folder

    def compiler(self, source, name):
        return [
            *super().compiler(source, name),
            f"--sysroot={self.root}",
            f"-B{self.library_path}",
            f"-L{self.library_path}",
            f"-Wl,--dynamic-linker={self.root}/lib64/ld-linux-x86-64.so.2",
            f"-Wl,--disable-new-dtags,-rpath,{self.root}/lib64:{self.library_path}",
            "-static-libgcc",
        ]

    @contextmanager
    def as_target(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(harness, "target", self)
            yield self

    def has_the_libc_of(self, trace):
        paths = [Path(module["path"]).resolve() for module in trace.info["modules"]]
        (libc,) = [path for path in paths if path.name.startswith(("libc.so", "libc-2."))]
        return self.root.resolve() in libc.parents
