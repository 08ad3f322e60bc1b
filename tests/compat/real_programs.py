"""Programs from Debian, and work for each to do. The commands run among the files of FILES."""

import json
from dataclasses import dataclass, field

WORDS = [f"word{number * 7919 % 5003}" for number in range(40000)]
FILES = {
    "words.txt": "\n".join(WORDS) + "\n",
    "items.json": json.dumps([{"id": n, "tag": word[:5]} for n, word in enumerate(WORDS[:5000])]),
    "one.c": '#include <stdio.h>\nint two(void);\nint main(void) { printf("%d\\n", two()); }\n',
    "two.c": "int two(void) { return 2; }\n",
    "Makefile": "all: one.o two.o\n\tcc -o both one.o two.o && ./both\n",
    "sets.cpp": "#include <map>\n#include <string>\n"
    'int count(std::map<std::string, int> &seen) { return ++seen["x"]; }\n',
    "sum.rs": 'fn main() { println!("{}", (1..99).map(|n| n.to_string()).collect::<String>()); }',
    "Count.java": """public class Count { public static void main(String[] arguments) {
        System.out.println(java.util.stream.IntStream.range(0, 300000).parallel()
            .mapToObj(n -> "k" + n % 977).distinct().count()); } }""",
}

GIT = """git init -q . && git add . && git commit -qm one && sort -o words.txt words.txt &&
git commit -qam two && git gc -q && git log --stat"""
PERL = 'chomp; $seen{$_} .= "x"; END { print "$_ $seen{$_}\n" for (sort keys %seen)[0..9] }'
PYTHON = """
import ast, collections
items = ast.literal_eval(open("items.json").read())
print(collections.Counter(item["tag"] for item in items).most_common(5), len(repr(items)))
"""
PYTHON_POOL = """
import ctypes, hashlib, multiprocessing, sqlite3
libc = ctypes.CDLL("libc.so.6")
libc.strdup.restype = ctypes.c_void_p
for _ in range(9): libc.free(ctypes.c_void_p(libc.strdup(b"text")))
def work(n): return sqlite3.connect(":memory:").execute("select ? * 2", [n]).fetchone()[0]
pool = multiprocessing.Pool(3)
print(hashlib.sha1(repr(pool.map(work, range(300))).encode()).hexdigest())
pool.close(), pool.join()
"""
NODE = """const zlib = require('zlib'), text = require('fs').readFileSync('words.txt');
zlib.gzip(text, (_, packed) => console.log(zlib.gunzipSync(packed).toString().split('\\n')
    .map(word => JSON.parse(JSON.stringify({word})).word).sort()[777]))"""
RUBY = (
    'p File.readlines("words.txt").each_slice(9999).map { |a| Thread.new { a.tally.size }.value }'
)
LUA = """local seen = {} for word in io.lines("words.txt") do seen[#seen + 1] = word:upper() end
print(#table.concat(seen))"""
SQL = """create table t(word); with recursive n(i) as (select 1 union all select i + 1 from n
where i < 30000) insert into t select 'w' || i % 977 from n; create index by_word on t(word);
select count(distinct word) from t;"""
SHELL = 'for n in $(seq 100); do echo "$n" | tr 0-9 a-j; done | sort | tail -n 3; exit 7'
VIDEO = "-v error -f lavfi -i testsrc=duration=2 -c:v libx264 -threads 2 -f framemd5 -"


@dataclass(frozen=True)
class Program:
    work: str
    command: list[str]
    # It makes the same calls in every run.
    is_deterministic: bool = False
    variables: dict[str, str] = field(default_factory=dict)
    status: int = 0
    # Python makes an integer of its thread's address, which is shorter under Valgrind.
    has_sizes_by_address: bool = False


GIT_IDENTITY = {
    f"GIT_{role}_{what}": value
    for role in ("AUTHOR", "COMMITTER")
    for what, value in (
        ("NAME", "test"),
        ("EMAIL", "test@localhost"),
        ("DATE", "@1000000000 +0000"),
    )
}

PROGRAMS = {
    "bash": Program("A hundred pipelines", ["bash", "-c", SHELL], status=7),
    "ffmpeg": Program("Encodes H.264 on two threads", ["ffmpeg", *VIDEO.split()]),
    "fzf (Go)": Program("Filters lines", ["sh", "-c", "exec fzf --filter d123 < words.txt"]),
    "g++": Program("Compiles C++", ["g++", "-O2", "-S", "-o", "-", "sets.cpp"]),
    "gawk": Program(
        "Counts words", ["gawk", "{ n[$1]++ } END { print length(n) }", "words.txt"], True
    ),
    "git": Program("Commits, packs and logs", ["sh", "-c", GIT], variables=GIT_IDENTITY),
    "git diff": Program(
        "Compares two files",
        ["git", "diff", "--no-index", "--stat", "words.txt", "items.json"],
        True,
        status=1,
    ),
    "java": Program("Compiles and runs a parallel stream", ["java", "Count.java"]),
    "jq": Program("Groups JSON", ["jq", "-c", "group_by(.tag) | map(length)", "items.json"], True),
    "lua": Program("Builds strings", ["lua5.4", "-e", LUA], True),
    "make": Program("Builds C with `-j2`", ["make", "-s", "-j2"]),
    "node": Program("Compresses and parses", ["node", "-e", NODE]),
    "perl": Program(
        "Fills a hash", ["perl", "-ne", PERL, "words.txt"], True, {"PERL_HASH_SEED": "0"}
    ),
    "python3": Program(
        "Parses a large literal",
        ["python3", "-B", "-c", PYTHON],
        True,
        {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"},
        has_sizes_by_address=True,
    ),
    "python3 pool": Program("Forks workers; ctypes", ["python3", "-B", "-c", PYTHON_POOL]),
    "ripgrep (Rust)": Program("Searches", ["rg", "-j1", "-c", r"d\d+7$", "words.txt"], True),
    "ruby": Program("Counts on threads", ["ruby", "-e", RUBY]),
    "rustc": Program("Compiles and links", ["sh", "-c", "rustc -O sum.rs && ./sum"]),
    "sqlite3": Program("Fills and indexes a table", ["sqlite3", ":memory:", SQL], True),
    "xz": Program("Compresses", ["xz", "-T1", "-c", "words.txt"], True),
}
