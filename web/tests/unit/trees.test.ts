import { expect, test } from "@playwright/test";
import { boxAlong, layOutFlame, neighbour } from "../../src/model/flame";
import { hotSpots } from "../../src/model/hotSpots";
import * as trees from "../../src/model/tree";
import type { Tree } from "../../src/model/types";

function node(name: string, self: number, ...children: Tree[]): Tree {
  const sum = (key: "bytes" | "count") => children.reduce((total, child) => total + child[key], 0);
  return {
    name,
    self,
    bytes: self + sum("bytes"),
    count: Math.sign(self) + sum("count"),
    children,
  };
}

const SAMPLE = node(
  "Everything",
  0,
  node("main", 0, node("b10", 5), node("b9", 0, node("c", 80)), node("(other)", 10)),
  node("z", 5),
);
const shown = (open: number[], sort = trees.LARGEST_FIRST) =>
  trees
    .visibleRows(SAMPLE, new Set(open), sort)
    .map((row) => row.node.name)
    .join();

test("an id is FNV-1a over the path's names, each with a NUL", () => {
  expect(trees.pathId([""])).toBe(0x050c5d1f);
  expect(trees.pathId(["a", "b"])).not.toBe(trees.pathId(["ab"]));
  expect(trees.ancestorIds(["a", "b", "c"])).toEqual([
    trees.pathId(["a"]),
    trees.pathId(["a", "b"]),
  ]);
});

test("rows sort either way by any column, with the folded ones last", () => {
  const open = [trees.pathId(["main"])];
  expect(shown(open)).toBe("Everything,main,b9,b10,(other),z");
  expect(shown(open, { column: "name", reversed: true })).toBe("Everything,z,main,b10,b9,(other)");
  expect(shown(open, { column: "self", reversed: false })).toBe("Everything,z,main,b10,b9,(other)");
});

test("at first the way to the bulk is open, or the way to a match", () => {
  expect(shown(trees.firstOpen(SAMPLE, "bytes"))).toBe("Everything,main,b9,c,b10,(other),z");
  expect(trees.wayToMatch(SAMPLE, "bytes", "B9")).toEqual([trees.pathId(["main"])]);
});

test("a stack of 20,000 frames needs no recursion", () => {
  let deep = node("leaf", 1);
  for (let i = 0; i < 20_000; i++) deep = node("f", 0, deep);
  const open = new Set(trees.idsToOpen(deep, trees.ROOT_ID));
  expect(trees.visibleRows(deep, open, trees.LARGEST_FIRST)).toHaveLength(20_001);
  expect(layOutFlame(deep, "bytes", 0.001)).toHaveLength(20_001);
});

test("flame boxes go by name, and leave out what is too narrow", () => {
  const levels = layOutFlame(SAMPLE, "bytes", 0.06);
  expect(levels[2].map((box) => [box.node.name, box.x, box.width])).toEqual([
    ["b9", 0.05, 0.8],
    ["(other)", expect.closeTo(0.85), 0.1],
  ]);
  expect(neighbour(levels, boxAlong(levels, ["main"])!, "ArrowDown")?.node.name).toBe("b9");
});

test("a wide chain before the first branch is one box, and paths through it stay whole", () => {
  const fork = node("fork", 0, node("x", 600), node("y", 395));
  const chain = node("c", 0, node("d", 0, node("e", 0, fork)));
  const tree = node("Everything", 0, node("a", 0, node("b", 0, chain, node("side", 5))));
  const levels = layOutFlame(tree, "bytes", 0.001, true);
  const rows = levels.map((level) => level.map((box) => box.node.name).join());
  expect(rows).toEqual(["Everything", "e", "fork", "x,y"]);
  expect([levels[1][0].foldedFrom?.node.name, levels[1][0].foldedFrom?.count]).toEqual(["a", 5]);
  const path = "a b c d e fork y".split(" ");
  expect(trees.pathOf(levels[3][1])).toEqual(path);
  expect(boxAlong(levels, path)).toBe(levels[3][1]);
  for (const hidden of ["a", "a b c d e", "a b side", "a z c d e fork"])
    expect(boxAlong(levels, hidden.split(" "))).toBeUndefined();
  expect(neighbour(levels, levels[0][0], "ArrowDown")).toBe(levels[1][0]);
});

test("growth and shrinking that cancel out both get room", () => {
  const [[root], boxes] = layOutFlame(
    node("Everything", 0, node("a", 30), node("b", -10)),
    "bytes",
    0.01,
  );
  expect(boxes.map((box) => [box.width, box.growth])).toEqual([
    [0.75, 1],
    [0.25, -1],
  ]);
  expect(root.growth).toBe(0.5);
});

test("a card's rows and its rest add up to its total", () => {
  const callers = node(
    "Everything",
    0,
    node("grow", 0, node("load", 60), node("parse", 30)),
    node("open", 0, node("main", 10), node("retry", 10)),
    node("log", 4),
    node("(other)", 3),
  );
  const { spots, rest } = hotSpots(callers, "bytes", 3);
  const names = spots.map((spot) => [spot.node, ...spot.callers].map((each) => each.name).join());
  expect([names, rest]).toEqual([["grow,load", "open"], 7]);
  expect(hotSpots(node("Everything", 0, node("a", 9)), "bytes", 1).rest).toBe(0);
});
