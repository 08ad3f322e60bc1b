// Lays a tree out as a flame graph, with x from 0 to 1.
import { compareNames, OTHER, pathOf, type Measure, type Placed } from "./tree";
import type { Tree } from "./types";

export type Box = Placed & {
  parent: Box | undefined;
  depth: number;
  x: number;
  width: number;
  /** From -1, where all below it shrank, to 1, where all grew. */
  growth: number;
  /** The first node of a chain that this box stands for. Its own node is the last. */
  foldedFrom?: { node: Tree; count: number };
};

// A chain is folded where it is wide, long, and loses almost nothing to its side branches.
const LEAST_FOLDED_WIDTH = 0.5;
const LEAST_FOLDED_COUNT = 5;
const CHAIN_SHARE = 0.98;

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

/** The nodes from `head` down to the one before the first real branch. */
function chainFrom(head: Tree, weights: Map<Tree, number>): Tree[] {
  const least = CHAIN_SHARE * (weights.get(head) ?? 0);
  const chain = [];
  for (let node: Tree | undefined = head; node;) {
    chain.push(node);
    node = node.children.find((child) => (weights.get(child) ?? 0) >= least);
  }
  return chain.slice(0, -1);
}

/** One box in the place of the chain that `head` begins, or `head` if that is too slight. */
function folded(head: Box, weights: Map<Tree, number>): Box {
  const chain = head.width >= LEAST_FOLDED_WIDTH ? chainFrom(head.node, weights) : [];
  if (chain.length < LEAST_FOLDED_COUNT) return head;
  // The boxes on the way are not drawn, but keep each path whole.
  const last = chain.slice(1).reduce((parent, node) => ({ ...head, node, parent }), head);
  return { ...last, foldedFrom: { node: head.node, count: chain.length } };
}

/** Boxes by depth, then from left to right. They go by name, so keep their order over time. */
export function layOutFlame(
  tree: Tree,
  measure: Measure,
  leastWidth: number,
  foldsChains = false,
): Box[][] {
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
        .filter((child) => child.width >= leastWidth)
        .map((child) => (foldsChains ? folded(child, weights) : child));
    });
  }
  return levels;
}

export function boxAt(levels: readonly Box[][], depth: number, x: number): Box | undefined {
  return levels[depth]?.find((box) => x >= box.x && x < box.x + box.width);
}

/** The box that shows a path's node by itself, which one in a folded chain has not. */
export function boxAlong(levels: readonly Box[][], path: readonly string[]): Box | undefined {
  let box = levels[0]?.[0];
  for (let taken = 0; box && taken < path.length;) {
    const parent: Box = box;
    box = levels[parent.depth + 1]?.find(
      (child) =>
        rowAbove(child) === parent && (child.foldedFrom ?? child).node.name === path[taken],
    );
    taken += box?.foldedFrom?.count ?? 1;
  }
  const isExact =
    box && !box.foldedFrom && pathOf(box).every((name, depth) => name === path[depth]);
  return isExact ? box : undefined;
}

function rowAbove(box: Box): Box | undefined {
  let above = box.parent;
  while (above?.depth === box.depth) above = above.parent;
  return above;
}

/** Where an arrow key leads. */
export function neighbour(levels: readonly Box[][], from: Box, key: string): Box | undefined {
  const level = levels[from.depth] ?? [];
  if (key === "ArrowUp") return from.parent;
  if (key === "ArrowLeft") return level[level.indexOf(from) - 1];
  if (key === "ArrowRight") return level[level.indexOf(from) + 1];
  if (key !== "ArrowDown") return undefined;
  const children = levels[from.depth + 1]?.filter((box) => rowAbove(box) === from) ?? [];
  return children.sort((a, b) => b.width - a.width)[0];
}
