import { nodeAt, type Path } from "../model/tree";
import type { RetainedNode } from "./source";

export function retainedNodeAt(tree: RetainedNode, path: Path): RetainedNode | undefined {
  return nodeAt(tree, path) as RetainedNode | undefined;
}

/** A copy of the tree with this node at the path. The tree is at most 64 deep. */
export function grafted(tree: RetainedNode, path: Path, node: RetainedNode): RetainedNode {
  if (path.length === 0) return node;
  const children = tree.children.map((child) =>
    child.name === path[0] ? grafted(child, path.slice(1), node) : child,
  );
  return { ...tree, children };
}
