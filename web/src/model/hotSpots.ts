// The rows of a summary's card: the largest children of a tree of callers, and the rest.
import { OTHER, type Measure } from "./tree";
import type { Tree } from "./types";

export type HotSpot = {
  node: Tree;
  /** Who calls it for most of its amount, and so on outwards. */
  callers: Tree[];
};

const MOST_CALLERS = 3;

/** At most `most` rows in all, counting one for the `rest`, with which they add up to the tree. */
export function hotSpots(tree: Tree, measure: Measure, most: number) {
  const named = (node: Tree) =>
    node.children.filter((child) => child.name !== OTHER).sort((a, b) => b[measure] - a[measure]);

  function mainCallers(node: Tree, left: number): Tree[] {
    const [caller] = named(node);
    return left && caller && 2 * caller[measure] > node[measure]
      ? [caller, ...mainCallers(caller, left - 1)]
      : [];
  }

  const restBeside = (nodes: Tree[]) =>
    nodes.reduce((rest, node) => rest - node[measure], tree[measure]);
  const nodes = named(tree).slice(0, most);
  if (nodes.length === most && restBeside(nodes)) nodes.pop();
  const spots = nodes.map((node): HotSpot => ({ node, callers: mainCallers(node, MOST_CALLERS) }));
  return { spots, rest: restBeside(nodes) };
}
