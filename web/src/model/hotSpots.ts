// Shares a tree of callers out among a few paths that each say something. Many programs allocate
// through one wrapper, so a path that holds most of the whole is split by its callers.
import { OTHER, type Measure } from "./tree";
import type { Tree } from "./types";

export type HotSpot = {
  node: Tree;
  /** From the allocating function out to `node`. */
  path: string[];
  /** Who mostly calls that, and so on outwards. */
  callers: string[];
};

const SPLIT_SHARE = 0.5;
const LEAST_CALLER_SHARE = 0.1;
const MOST_CALLERS = 3;

export function hotSpots(tree: Tree, measure: Measure, most: number): HotSpot[] {
  const named = (node: Tree) =>
    node.children.filter((child) => child.name !== OTHER).sort((a, b) => b[measure] - a[measure]);

  function mainCallers(node: Tree, left: number): string[] {
    const [caller] = named(node);
    return left && caller && 2 * caller[measure] >= node[measure]
      ? [caller.name, ...mainCallers(caller, left - 1)]
      : [];
  }

  function spotsOf(node: Tree, path: string[]): HotSpot[] {
    const callers = named(node);
    const isWrapper =
      !node.self &&
      node[measure] > SPLIT_SHARE * tree[measure] &&
      (callers[0]?.[measure] ?? 0) >= LEAST_CALLER_SHARE * node[measure];
    const parts = isWrapper ? callers.flatMap((each) => spotsOf(each, [...path, each.name])) : [];
    return parts.length > 1 ? parts : [{ node, path, callers: mainCallers(node, MOST_CALLERS) }];
  }

  return named(tree)
    .flatMap((node) => spotsOf(node, [node.name]))
    .sort((a, b) => b.node[measure] - a.node[measure])
    .slice(0, most);
}
