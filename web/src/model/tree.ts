// Trees as rows: ids that last while the numbers change, sorting, and what to open.
import { formatOrigin } from "./format";
import type { Tree } from "./types";

/** Names from below the root downwards. The root's is empty. */
export type Path = readonly string[];
export type NodeId = number;
export type Measure = "bytes" | "count";
export type Column = "name" | "bytes" | "self" | "count" | "average";
/** With `byRank`, sizes and lifetimes go from small to large whatever the column. */
export type Sort = { column: Column; reversed: boolean; byRank?: boolean };

export const OTHER = "(other)";
export const ROOT_ID: NodeId = 0x811c9dc5;
export const LARGEST_FIRST: Sort = { column: "bytes", reversed: false };

const FNV_PRIME = 0x01000193;
const encoder = new TextEncoder();

/** The id that `--expand` takes: FNV-1a over the path's names in UTF-8, each with a NUL. */
export function childId(parent: NodeId, name: string): NodeId {
  let hash = parent;
  const bytes = /[^ -~]/.test(name) ? encoder.encode(name) : undefined;
  for (let i = 0; i < (bytes ?? name).length; i++)
    hash = Math.imul(hash ^ (bytes?.[i] ?? name.charCodeAt(i)), FNV_PRIME);
  return Math.imul(hash, FNV_PRIME) >>> 0;
}

export function pathId(path: Path): NodeId {
  return path.reduce(childId, ROOT_ID);
}

export function idsAlong(path: Path): NodeId[] {
  let id = ROOT_ID;
  return path.map((name) => (id = childId(id, name)));
}

/** The nodes to open for the path's last one to show. */
export function ancestorIds(path: Path): NodeId[] {
  return idsAlong(path.slice(0, -1));
}

export function idsText(ids: Iterable<NodeId>, separator: string): string {
  return [...new Set(ids)].map((id) => id.toString(16)).join(separator);
}

export function parseIds(text: string): NodeId[] {
  const words = text.split(".").filter((word) => /^[\da-f]{1,8}$/.test(word));
  return words.map((word) => parseInt(word, 16));
}

/** The nodes along a path, as far as it exists. The root is not among them. */
export function nodesAlong(tree: Tree, path: Path): Tree[] {
  const nodes: Tree[] = [];
  for (const name of path) {
    const child = (nodes.at(-1) ?? tree).children.find((node) => node.name === name);
    if (!child) break;
    nodes.push(child);
  }
  return nodes;
}

export function nodeAt(tree: Tree, path: Path): Tree | undefined {
  return path.length ? nodesAlong(tree, path)[path.length - 1] : tree;
}

export function isEmpty(tree: Tree): boolean {
  return !tree.bytes && !tree.count && !tree.children.length;
}

export function hasChildren(node: Tree): boolean {
  return node.children.length > 0 || node.more === true || node.lines !== undefined;
}

/** What to call a node, which for a line is less than what tells it from its siblings. */
export function shownName(node: Pick<Tree, "name" | "function">): string {
  return node.function ?? node.name;
}

const LINE_MARK = "· ";

/** A function that has no children opens into its lines. The server knows nothing of these rows. */
export function childRows(node: Tree): Tree[] {
  if (node.children.length || node.more || !node.lines) return node.children;
  return node.lines.map((each) => ({
    ...each,
    name: `${LINE_MARK}${each.file}:${each.line}`,
    function: `line ${each.line}`,
    self: each.bytes,
    children: [],
  }));
}

export function isLineRow(name: string): boolean {
  return name.startsWith(LINE_MARK);
}

/** "FILE:LINE", if the path ends in the row of a line. */
export function lineOf(path: Path): string | undefined {
  const last = path.at(-1) ?? "";
  return isLineRow(last) ? last.slice(LINE_MARK.length) : undefined;
}

/** The path as the server knows it. */
export function withoutLine(path: Path): Path {
  return isLineRow(path.at(-1) ?? "") ? path.slice(0, -1) : path;
}

/** Something with a place in a tree. */
export type Placed = { node: Tree; parent: Placed | undefined };
export type Row = Placed & { id: NodeId; depth: number; isOpen: boolean };

export function pathOf(placed: Placed): string[] {
  const path = [];
  for (let at = placed; at.parent; at = at.parent) path.push(at.node.name);
  return path.reverse();
}

export function columnValue(node: Tree, column: Exclude<Column, "name">): number {
  if (column !== "average") return node[column];
  return node.count ? node.bytes / node.count : 0;
}

export function compareNames(a: Tree, b: Tree): number {
  if (a.rank && b.rank) return a.rank - b.rank;
  return a.name < b.name ? -1 : a.name > b.name ? 1 : 0;
}

const NAME_ORDER = new Intl.Collator("en", { numeric: true });

function sorted(nodes: readonly Tree[], { column, reversed, byRank }: Sort): Tree[] {
  const compare = (a: Tree, b: Tree) =>
    a.rank && b.rank && (byRank || column === "name")
      ? a.rank - b.rank
      : column === "name"
        ? NAME_ORDER.compare(a.name, b.name)
        : Math.abs(columnValue(b, column)) - Math.abs(columnValue(a, column)) || compareNames(a, b);
  return [...nodes].sort(
    (a, b) =>
      Number(a.name === OTHER) - Number(b.name === OTHER) || (reversed ? -1 : 1) * compare(a, b),
  );
}

/** The root, which is always open, and all that shows below it. Stacks can be very deep. */
export function visibleRows(tree: Tree, open: ReadonlySet<NodeId>, sort: Sort): Row[] {
  const rows: Row[] = [];
  const pending: Row[] = [{ node: tree, parent: undefined, id: ROOT_ID, depth: 0, isOpen: true }];
  for (let row; (row = pending.pop());) {
    rows.push(row);
    if (!row.isOpen) continue;
    for (const node of sorted(childRows(row.node), sort).reverse()) {
      const id = childId(row.id, node.name);
      pending.push({ node, parent: row, id, depth: row.depth + 1, isOpen: open.has(id) });
    }
  }
  return rows;
}

/** The node, and below it each largest child that holds at least `share` of its parent. */
export function heavyChain(node: Tree, id: NodeId, measure: Measure, share: number): NodeId[] {
  const weight = (of: Tree) => Math.abs(of[measure]);
  const ids = [id];
  for (;;) {
    const [child] = sorted(node.children, { column: measure, reversed: false });
    if (!child || !hasChildren(child) || weight(child) < share * weight(node)) return ids;
    ids.push((id = childId(id, child.name)));
    node = child;
  }
}

const FIRST_ROWS = 14;
const HEAVY_SHARE = 0.3;

/** What to open at first: the way to the bulk of the tree, as far as a screen shows it. */
export function firstOpen(tree: Tree, measure: Measure): NodeId[] {
  const chain = heavyChain(tree, ROOT_ID, measure, HEAVY_SHARE).slice(1, FIRST_ROWS);
  const rows = visibleRows(tree, new Set(chain), LARGEST_FIRST);
  const isHeavy = ({ node }: Row) =>
    Math.abs(node[measure]) >= HEAVY_SHARE * Math.abs(tree[measure]);
  return rows.filter((row) => row.parent && row.isOpen && isHeavy(row)).map((row) => row.id);
}

/** Whether its row shows the text, in any letter case. */
export function showsText(node: Tree, text: string): boolean {
  const shown = [shownName(node), formatOrigin(node)];
  return shown.some((each) => each.toLowerCase().includes(text.toLowerCase()));
}

/** The nodes to open for the largest match to show, in a tree that holds only matches. */
export function wayToMatch(tree: Tree, measure: Measure, match: string): NodeId[] {
  const path: string[] = [];
  for (let node: Tree | undefined = tree; node;) {
    [node] = sorted(node.children, { column: measure, reversed: false });
    if (node) path.push(node.name);
    if (node && showsText(node, match)) break;
  }
  return ancestorIds(path);
}

/** Opening a row goes on through children that have no siblings. */
export function idsToOpen(node: Tree, id: NodeId): NodeId[] {
  const ids = [id];
  for (let only; node.children.length === 1 && (only = node.children[0]); node = only)
    if (hasChildren(only)) ids.push((id = childId(id, only.name)));
  return ids;
}
