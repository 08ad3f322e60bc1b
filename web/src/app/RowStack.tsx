// The selected row's stack, apart from the heaps, threads and assets that it lies under.
import { useMemo } from "preact/hooks";
import { idsAlong, idsText, nodesAlong, OTHER, shownName, type Path } from "../model/tree";
import type { Tree } from "../model/types";
import { Frames } from "./blocks";
import { useQuery } from "./useQuery";
import { treeIn, treeParameters, type TreeSource } from "./useTree";

const HEADINGS = {
  stack: ["Its stack, innermost first", "Its largest part goes on into"],
  callers: ["Its stack, innermost first", "Its largest part is called from"],
  other: ["Its code", "Its largest stack, innermost first"],
};

function isFrame(node: Tree): boolean {
  return node.file !== undefined;
}

function frameOf(node: Tree) {
  const line = node.lines ? 0 : (node.line ?? 0);
  return { function: shownName(node), file: node.file ?? "", line, module: "" };
}

export function largestChain(tree: Tree): Tree[] {
  const chain = [];
  for (let node = tree.children[0]; node && node.name !== OTHER; node = node.children[0])
    chain.push(node);
  return chain.filter(isFrame);
}

type Props = {
  source: TreeSource;
  path: Path;
  /** The nodes of the path, if the tree on the screen has all of them. */
  shown: Tree[] | undefined;
  /** The row's own node, with its largest descendants. */
  below: Tree | undefined;
  kind: keyof typeof HEADINGS;
};

/** They stay while the cursor passes moments at which the row is empty. */
function useNodesOf({ source, path, shown }: Props): Tree[] {
  const kept = useMemo((): { nodes?: Tree[] } => ({}), [path.join("\0")]);
  const expand = idsText(idsAlong(path.slice(0, -1)), ",");
  const parameters = shown || kept.nodes ? undefined : { ...treeParameters(source), expand };
  const { data } = useQuery(source.entry, source.command, parameters, { isLazy: true });
  const asked = data ? nodesAlong(treeIn(source, data), path) : [];
  kept.nodes = shown ?? (asked.length === path.length ? asked : kept.nodes);
  return kept.nodes ?? [];
}

export function RowStack(props: Props) {
  const { below, kind } = props;
  const nodes = useNodesOf(props);
  const groups = nodes.filter((node) => !isFrame(node)).map((node) => node.name || "(none)");
  const frames = nodes.filter(isFrame).map(frameOf);
  const rest = below ? largestChain(below).map(frameOf) : [];
  return (
    <div class="scrolls" tabIndex={0} role="group" aria-label="Stack">
      {groups.length > 0 && (
        <p>
          <span class="muted">In</span> {groups.join(" › ")}
        </p>
      )}
      {frames.length > 0 && <h3>{HEADINGS[kind][0]}</h3>}
      <Frames
        frames={kind === "stack" ? frames.toReversed() : frames}
        marked={kind === "stack" ? 0 : frames.length - 1}
      />
      {rest.length > 0 && <h3>{HEADINGS[kind][1]}</h3>}
      <Frames frames={rest} />
    </div>
  );
}
