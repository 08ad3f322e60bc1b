import { expect, test } from "@playwright/test";
import * as maps from "../../src/model/maps";
import { panned, sizeTicks, timeTicks, zoomed, magnifiedTo } from "../../src/model/scale";
import { knownSeconds, markText, timeText } from "../../src/model/times";
import type { HeapRange } from "../../src/model/types";

const WHOLE = { from: 10, to: 110 };

test("zooming keeps its point still, and neither it nor panning leaves the run", () => {
  expect(zoomed(WHOLE, 30, 0.5, WHOLE)).toEqual({ from: 20, to: 70 });
  expect(zoomed({ from: 20, to: 70 }, 30, 9, WHOLE)).toEqual(WHOLE);
  expect(panned({ from: 20, to: 70 }, 1000, WHOLE)).toEqual({ from: 60, to: 110 });
});

test("ticks are round, with just the digits that differ", () => {
  const labels = (from: number, to: number) => timeTicks({ from, to }, 4).map((tick) => tick.label);
  expect(labels(0, 0.024)).toEqual(["0 ms", "10 ms", "20 ms"]);
  expect(labels(3600.00005, 3600.00075)).toEqual(["3600.0002 s", "3600.0004 s", "3600.0006 s"]);
  expect(labels(0, 0)).toEqual(["0.000 ms"]);
  expect(sizeTicks(3500, 4)).toEqual([1024, 2048, 3072]);
});

test("a time is never written past the run, and a mark never as something else", () => {
  const marks = [
    { name: "a", time: 1 },
    { name: "a", time: 2 },
  ];
  const run = { start: 0, end: 2.0000007, peak: { bytes: 1, time: 1.5 }, marks };
  expect([-1, 1.25, 2.0000006].map((time) => timeText(run, time))).toEqual([
    "start",
    "1.250000",
    "end",
  ]);
  expect(
    ["Level 1", "5s", "End", "frame:3"].map((name) => markText({ name, time: 0 })).join(),
  ).toBe("Level 1,mark:5s,mark:End,mark:frame:3");
  expect(["mark#2:a", "peak", "frame:1"].map((text) => knownSeconds(run, text, false))).toEqual([
    2,
    1.5,
    undefined,
  ]);
});

test("addresses keep all 64 bits, as debuggers write them", () => {
  expect(maps.parseAddress("FFFFFFFF`FFFFFFF0")).toBe("0xfffffffffffffff0");
  expect(maps.parseAddress("main")).toBeUndefined();
  expect(maps.distance("0xfffffffffffffff0", maps.addressAfter("0xfffffffffffffff0", 3))).toBe(3);
  expect(["4k", "0x10b", "1.5 MiB", "12"].map(maps.parseSize)).toEqual([4096, 267, 1572864, 12]);
});

test("a map follows its range as that moves, in cells that suit all ranges", () => {
  const range = (address: string, size: number) => ({ address, size }) as HeapRange;
  const [small, vast] = [range("0x2000", 4096), range("0x100000000", 2 ** 40)];
  expect(maps.chooseRange([small, vast], { address: "0x1000", size: 8192 })).toBe(small);
  expect(maps.chooseRange([small, vast], { address: "0x0", size: 1 })).toBe(vast);
  expect(maps.cellSizeFor(small, [small])).toBe(16);
  expect(vast.size / maps.cellSizeFor(small, [small, vast])).toBeLessThanOrEqual(32768);
});

test("a grid of any number of cells fits its area", () => {
  for (const cells of [1, 17, 2048, 8192, 100_000]) {
    const { columns, cellWidth, cellHeight } = maps.gridFor(cells, 660, 320);
    expect(columns * cellWidth).toBeCloseTo(660);
    expect(Math.ceil(cells / columns) * cellHeight).toBeLessThanOrEqual(320.001);
  }
});

test("stacks are named by the first frame that tells them apart", () => {
  expect(maps.distinctNames([["malloc", "a"], ["malloc", "b"], []])).toEqual([
    "a",
    "b",
    "(no stack)",
  ]);
});

test("only a selection that is small beside the total is magnified, and stays below it", () => {
  expect([0, 9, 33].map((bytes) => magnifiedTo(bytes, 100))).toEqual([undefined, 50, undefined]);
});
