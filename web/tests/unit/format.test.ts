import { expect, test } from "@playwright/test";
import * as format from "../../src/model/format";

test("sizes have three digits, and never round up to a fourth unit's worth", () => {
  const sizes = [0, 1023, 1024, 10235, 396288, 1048575, -1536, 2 ** 64];
  expect(sizes.map(format.formatSize).join()).toBe(
    "0 B,1023 B,1.00 KiB,10.0 KiB,387 KiB,1.00 MiB,−1.50 KiB,16.0 EiB",
  );
  expect([4096, 1536, 10240, 102400, 100].map(format.formatRoundSize).join()).toBe(
    "4 KiB,1.5 KiB,10 KiB,100 KiB,100 B",
  );
});

test("a figure that is halfway is rounded as the command line does", () => {
  expect([3200, 3456, 10496, 102912, 103936].map(format.formatSize).join()).toBe(
    "3.12 KiB,3.38 KiB,10.2 KiB,100 KiB,102 KiB",
  );
  expect([1, 3].map((part) => format.formatShare(part, 16)).join()).toBe("6.2%,18.8%");
  expect(format.formatDuration(1.125)).toBe("1.12 s");
});

test("durations take the unit that suits them", () => {
  expect(
    [0.000012, 0.0009999, 0.25, 3, 119.99, 179.7, 7260].map(format.formatDuration).join(),
  ).toBe("12 µs,1.00 ms,250 ms,3.00 s,120 s,3 min 0 s,2 h 1 min");
});

test("a short name loses its arguments and keeps its operator", () => {
  const long = "std::basic_string<char, std::char_traits<char>>";
  expect(format.shortName(`${long}::operator<<(int (*)(void)) const`)).toBe(
    "std::basic_string<…>::operator<<() const",
  );
  expect(format.shortName(`(anonymous namespace)::Pool::operator()(${long})`)).toBe(
    "(anonymous namespace)::Pool::operator()()",
  );
  for (const kept of [`<${long} as Clone>::clone`, `${long}> unbalanced`, "f(int)"])
    expect(format.shortName(kept)).toBe(kept);
});

test("a place is the file's own name, from any system", () => {
  expect(format.formatPlace({ file: "C:\\src\\game.c", line: 7 })).toBe("game.c:7");
  expect(format.formatPlace({ file: "", line: 0 })).toBe("");
});

test("a word of a suggested command is quoted only where a shell needs that", () => {
  expect(["/a/b.memtrace", "[::1]:9811", "it's $(x)"].map(format.shellWord)).toEqual([
    "/a/b.memtrace",
    "'[::1]:9811'",
    "'it'\\''s $(x)'",
  ]);
});
