"""An allocation-heavy interpreter workload.

Run: PYTHONMALLOC=malloc /usr/bin/python3 objects.py
"""
import ast
import json
import pathlib

source = pathlib.Path(ast.__file__).read_text()
rows = [{"id": i, "name": f"row {i}", "tags": [str(i % 7), i / 3]} for i in range(40_000)]
for _ in range(6):
    rows = json.loads(json.dumps(rows))
    ast.unparse(ast.parse(source))
print(len(rows))
