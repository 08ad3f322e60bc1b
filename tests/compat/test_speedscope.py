"""speedscope opens our speedscope, folded and pprof files, and gets our answers."""

import json
from pathlib import Path

from export_harness import AWKWARD_TEXT, awkward_trace, exported
from harness import require, run
from known_traces import game

HERE = Path(__file__).resolve().parent


def own_weights(speedscope, *files):
    run(HERE.parents[1] / "scripts" / "install-web", "all")
    reader = run(require("node"), HERE / "speedscope_reader.mjs", speedscope, *files)
    for table in json.loads(reader.stdout):
        weights = {name: own.split(" ")[0] for _, own, name in table}
        yield {name: float(weight) for name, weight in weights.items() if float(weight)}


def test_three_formats_give_the_bytes_of_each_function(speedscope):
    flags = ["--at", "3", "--heap", "malloc"]
    tree = game().query("heap", *flags, "--by", "function")
    formats = ["speedscope", "folded", "pprof"]
    files = [exported(game(), format, *flags) for format in formats]
    expected = {node["name"]: node["bytes"] for node in tree["children"]}
    assert list(own_weights(speedscope, *files)) == [expected] * len(formats)


def test_an_awkward_name_is_one_frame(speedscope):
    files = [exported(awkward_trace(), format) for format in ("speedscope", "folded")]
    own, folded = own_weights(speedscope, *files)
    assert own == {AWKWARD_TEXT: 5} and list(folded.values()) == [5]
    assert list(folded)[0].startswith("=1+1\\x3b@a")
