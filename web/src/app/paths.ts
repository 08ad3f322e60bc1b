// Paths of a tree in the URL. A short one is there by its names. The names of a deep stack would
// make the URL too long to share, so it is there by its nodes' ids, which take a tree to read.
import { signal } from "@preact/signals";
import { childId, childRows, idsAlong, idsText, parseIds, ROOT_ID } from "../model/tree";
import type { NodeId, Path } from "../model/tree";
import type { Tree } from "../model/types";
import type { Parameters } from "./api";
import { get, getAll } from "./route";

export type PathKey = "select" | "focus";

const MOST_NAME_CHARACTERS = 400;
// It comes first, so that the root's own path differs from no path.
const ROOT_NAME = "Everything";

const names = new Map<NodeId, string>();
const timesLearnt = signal(0);

function idsIn(key: PathKey): NodeId[] {
  return parseIds(get(`${key}-ids`) ?? "");
}

/** The changes to the URL that set a path, or take it out. */
export function settingPath(key: PathKey, path: Path | undefined): Parameters {
  if (!path || path.join("").length <= MOST_NAME_CHARACTERS)
    return { [key]: path && [ROOT_NAME, ...path], [`${key}-ids`]: undefined };
  const ids = idsAlong(path);
  ids.forEach((id, depth) => names.set(id, path[depth] ?? ""));
  return { [key]: undefined, [`${key}-ids`]: idsText(ids, ".") };
}

/** Undefined also while its names are unknown. */
export function getPath(key: PathKey): Path | undefined {
  void timesLearnt.value; // Renders again when they become known.
  const ids = idsIn(key);
  if (ids.length) return unnamedIds(key) ? undefined : ids.map((id) => names.get(id) ?? "");
  const given = getAll(key);
  return given.length ? given.slice(given[0] === ROOT_NAME ? 1 : 0) : undefined;
}

/** The ids of a path that came with a link, until `learnNames` has had a tree that holds it. */
export function unnamedIds(key: PathKey): NodeId[] | undefined {
  const ids = idsIn(key);
  return ids.every((id) => names.has(id)) ? undefined : ids;
}

export function learnNames(tree: Tree, ids: readonly NodeId[]): void {
  let [node, parent] = [tree, ROOT_ID];
  for (const id of ids) {
    const child = childRows(node).find(({ name }) => childId(parent, name) === id);
    if (!child) return;
    names.set(id, child.name);
    [node, parent] = [child, id];
  }
  timesLearnt.value++;
}
