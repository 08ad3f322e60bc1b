// The selected row of a tree: its stack, and its blocks.
import { useState } from "preact/hooks";
import { Choice, type Options } from "../components/Choice";
import { amountText } from "../components/FlameGraph";
import { shortName } from "../model/format";
import { nodesAlong, OTHER, type Path } from "../model/tree";
import type { Tree } from "../model/types";
import { BlockDetails, Frames } from "./blocks";
import { BlockTable, useBlocks } from "./BlockTable";
import { Answer, CloseButton } from "./notices";
import { adjust, getChoice } from "./route";
import { axes, branch, filters, selecting } from "./state";
import { useQuery, type Trace } from "./useQuery";
import { treeIn, treeParameters, type TreeSource, type TreeState } from "./useTree";

type Props = { trace: Trace; state: TreeState; path: Path };
type Named = Pick<Tree, "name" | "file" | "line">;

const TABS: Options<"stack" | "blocks"> = [
  ["stack", "Stack"],
  ["blocks", "Blocks"],
];

const HEADINGS = {
  stack: ["Its stack, innermost first", "Its largest part goes on into"],
  callers: ["Its stack, innermost first", "Its largest part is called from"],
  other: ["Its path", "Its largest stack, innermost first"],
};

function frameOf({ name, file = "", line = 0 }: Named) {
  return { function: name, file, line, module: "" };
}

function largestChain(tree: Tree): Tree[] {
  const chain = [];
  for (let node = tree.children[0]; node && node.name !== OTHER; node = node.children[0])
    chain.push(node);
  return chain.filter((node) => node.file !== undefined);
}

/** `below` is the row's own node, with its largest descendants. */
function RowStack({
  along,
  below,
  kind,
}: {
  along: Named[];
  below: Tree | undefined;
  kind: keyof typeof HEADINGS;
}) {
  const frames = along.map(frameOf);
  const rest = below ? largestChain(below).map(frameOf) : [];
  return (
    <div class="scrolls" tabIndex={0} role="group" aria-label="Stack">
      {frames.length > 0 && <h3>{HEADINGS[kind][0]}</h3>}
      <Frames
        frames={kind === "stack" ? frames.reverse() : frames}
        marked={kind === "stack" ? 0 : frames.length - 1}
      />
      {rest.length > 0 && <h3>{HEADINGS[kind][1]}</h3>}
      <Frames frames={rest} />
    </div>
  );
}

function RowBlocks({ trace, blocks }: { trace: Trace; blocks: NonNullable<TreeSource["blocks"]> }) {
  const [index, setIndex] = useState(0);
  const [sort, setSort] = useState("size");
  const list = useBlocks(
    trace,
    blocks.command,
    { ...filters(), ...blocks.parameters, ...branch(), sort },
    index,
  );
  return (
    <Answer query={list.query}>
      {({ count }) =>
        count ? (
          <>
            <BlockTable
              list={list}
              trace={trace}
              isNarrow
              sort={sort}
              onSort={setSort}
              selected={index}
              onSelect={setIndex}
            />
            <div class="scrolls divided" tabIndex={0}>
              {list.selected && <BlockDetails trace={trace} block={list.selected} />}
            </div>
          </>
        ) : (
          <p class="notice">It has no blocks here.</p>
        )
      }
    </Answer>
  );
}

export function RowDetails({ trace, state: { source, query, focus }, path }: Props) {
  const key = path.join("\0");
  const kind =
    (["stack", "callers"] as const).find((axis) => axes().split(",").includes(axis)) ?? "other";
  const by = kind === "other" ? `${axes()},callers` : axes();
  const own = useQuery(
    source.entry,
    source.command,
    { ...treeParameters(source), by, under: path, top: 1, depth: 500 },
    { subject: key, isLazy: true },
  );
  const below = own.data ? treeIn(source, own.data) : undefined;
  // The tree itself follows a drag, but may not reach this row.
  const isInside = focus.every((name, depth) => path[depth] === name);
  const nodes =
    query.data && isInside ? nodesAlong(treeIn(source, query.data), path.slice(focus.length)) : [];
  const node = nodes[path.length - focus.length - 1] ?? below;
  const along = path.map((name, depth) => nodes[depth - focus.length] ?? { name });
  const name = path.at(-1) ?? "Everything";
  const tab = getChoice("details", TABS);
  return (
    <aside class="details" aria-label="Selected row">
      <header>
        <h2 title={name}>{shortName(name)}</h2>
        <CloseButton label="Close" onClick={() => adjust(selecting(undefined))} />
        <span class="muted">{node ? amountText(node, source.signed) : "…"}</span>
        {source.blocks && (
          <Choice
            label="Details"
            value={tab}
            options={TABS}
            onChange={(details) => adjust({ details })}
          />
        )}
      </header>
      {tab === "blocks" && source.blocks ? (
        <RowBlocks key={key} trace={trace} blocks={source.blocks} />
      ) : (
        <RowStack along={along} below={below} kind={kind} />
      )}
    </aside>
  );
}
