"""The CPU time of each of the recorder's stages, as it reports them itself."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from .process import Command, Times, times_of

IN_ORDER = ("copying", "spilling", "ordering", "tracking")
IN_PARALLEL = ("pairing", "encoding")


@dataclass(frozen=True)
class Stages:
    times: Times
    seconds: dict[str, float]  # By stage.
    spilled_bytes: int

    @property
    def in_order(self) -> float:
        return sum(self.seconds[stage] for stage in IN_ORDER)

    @property
    def elsewhere(self) -> float:
        """Finding names and reading resident memory, each on a thread of its own."""
        return max(0, self.times.own_cpu - sum(self.seconds.values()))


def stages_of(command: Command, work_dir: Path) -> Stages:
    path = work_dir / "stages.json"
    variables = {**command.variables, "MEMTRACE_STAGE_TIMES": str(path)}
    times = times_of(Command(command.arguments, variables))
    sums: Counter[str] = Counter()
    for line in path.read_text().splitlines():  # One for each trace.
        sums.update(json.loads(line))
    path.unlink()
    seconds = {stage: sums[f"{stage}_ns"] / 1e9 for stage in IN_ORDER + IN_PARALLEL}
    return Stages(times, seconds, sums["spilled_bytes"])
