// Lays a tree out as a flame graph, with x from 0 to 1.
import { compareNames, OTHER, type Measure, type Placed } from "./tree";
import type { Tree } from "./types";

export type Box = Placed & {
  parent: Box | undefined;
  depth: number;
  x: number;
  width: number;
  /** From -1, where all below it shrank, to 1, where all grew. */
  growth: number;
};

// In a signed tree, children that cancel each other out still need room.
function weigh(tree: Tree, measure: Measure): Map<Tree, number> {
  const nodes = [tree];
  for (const node of nodes) for (const child of node.children) nodes.push(child);
  const weights = new Map<Tree, number>();
  for (const node of nodes.reverse()) {
    let own = node[measure];
    let below = 0;
    for (const child of node.children) {
      own -= child[measure];
      below += weights.get(child) ?? 0;
    }
    weights.set(node, below + Math.abs(own));
  }
  return weights;
}

/** Boxes by depth, then from left to right. They go by name, so keep their order over time. */
export function layOutFlame(tree: Tree, measure: Measure, leastWidth: number): Box[][] {
  const weights = weigh(tree, measure);
  const total = weights.get(tree) || 1;
  const box = (node: Tree, parent: Box | undefined, x: number): Box => {
    const weight = weights.get(node) ?? 0;
    const depth = parent ? parent.depth + 1 : 0;
    return { node, parent, depth, x, width: weight / total, growth: node[measure] / (weight || 1) };
  };
  const levels: Box[][] = [];
  for (let level = [{ ...box(tree, undefined, 0), width: 1 }]; level.length;) {
    levels.push(level);
    level = level.flatMap((parent) => {
      let x = parent.x;
      return [...parent.node.children]
        .sort((a, b) => Number(a.name === OTHER) - Number(b.name === OTHER) || compareNames(a, b))
        .map((node) => {
          const child = box(node, parent, x);
          x += child.width;
          return child;
        })
        .filter((child) => child.width >= leastWidth);
    });
  }
  return levels;
}

export function boxAt(levels: readonly Box[][], depth: number, x: number): Box | undefined {
  return levels[depth]?.find((box) => x >= box.x && x < box.x + box.width);
}

export function boxAlong(levels: readonly Box[][], path: readonly string[]): Box | undefined {
  return path.reduce(
    (parent, name, depth) =>
      parent && levels[depth + 1]?.find((box) => box.parent === parent && box.node.name === name),
    levels[0]?.[0],
  );
}

/** Where an arrow key leads. */
export function neighbour(levels: readonly Box[][], from: Box, key: string): Box | undefined {
  const level = levels[from.depth] ?? [];
  if (key === "ArrowUp") return from.parent;
  if (key === "ArrowLeft") return level[level.indexOf(from) - 1];
  if (key === "ArrowRight") return level[level.indexOf(from) + 1];
  if (key !== "ArrowDown") return undefined;
  const children = levels[from.depth + 1]?.filter((box) => box.parent === from) ?? [];
  return children.sort((a, b) => b.width - a.width)[0];
}
