import { useLayoutEffect } from "preact/hooks";
import { CellStrip, type Coloring } from "../../components/CellStrip";
import { Choice, Select, type Options } from "../../components/Choice";
import { FillMap } from "../../components/FillMap";
import { counted, formatCount, formatRoundSize, formatShare, formatSize } from "../../model/format";
import {
  addressAfter,
  cellSizeFor,
  chooseRange,
  distance,
  holds,
  parseAddress,
} from "../../model/maps";
import { exactly } from "../../model/patterns";
import { OTHER, withoutLine } from "../../model/tree";
import type { Cell, Fragmentation, HeapRange } from "../../model/types";
import { BlockDetails } from "../blocks";
import { Filters, Hidden, Search } from "../Filters";
import { Answer, CloseButton } from "../notices";
import { Perspective } from "../Perspective";
import { adjust, get, getChoice, getNumber, navigate } from "../route";
import { cursorText, filters, mappedHeap, NEW_TREE, passingHeaps, selectedPath } from "../state";
import { TreeBody } from "../TreeBody";
import { useBlock } from "../useBlocks";
import { useQuery, type ViewProps } from "../useQuery";
import { treeParameters, useTree, type TreeSource } from "../useTree";
import { Mode } from "./questions";

const MOST_RANGES = 200;
const MOST_BLOCKS = 1000;
const NO_CELL = { "cell-at": undefined, "cell-block": undefined };

const BLAMES: Options<"mostly_empty" | "blame"> = [
  ["mostly_empty", "Pages under half full"],
  ["blame", "All pages"],
];

const COLORINGS: Options<Coloring> = [
  ["stack", "By stack"],
  ["age", "By age"],
];

/** The blamed cells of the range that is shown, and how many the other ranges have. */
type Lit = { cells: number[]; elsewhere: number };

function Summary({ range, lit }: { range: HeapRange; lit: Lit | undefined }) {
  return (
    <p class="map-summary">
      <span class="clipped">
        <b>{formatShare(range.used, range.size)} used</b>: {formatSize(range.used)} in{" "}
        {counted(range.count, "block")}; the largest free run is {formatSize(range.largest_free)}
      </span>
      {lit ? (
        <span class="key">
          <i style={{ background: "var(--series-4)" }} />
          {counted(lit.cells.length, "cell")} blamed
          {lit.elsewhere > 0 && `, and ${formatCount(lit.elsewhere)} in other ranges`}
        </span>
      ) : (
        <span class="key muted">
          nearly empty <i class="ramp" /> full
        </span>
      )}
    </p>
  );
}

function CellPanel({ cell, selected }: { cell: Cell; selected: number }) {
  const coloring = getChoice("color", COLORINGS);
  const cut = `; the first ${formatCount(cell.blocks.length)} are drawn, so try smaller cells`;
  return (
    <section aria-label="Selected cell">
      <div class="map-summary">
        <span class="clipped">
          <code>{cell.address}</code>: {counted(cell.count, "block")} in this cell
          {cell.count > cell.blocks.length && cut}
        </span>
        <Choice
          label="Colour"
          value={coloring}
          options={COLORINGS}
          onChange={(color) => adjust({ color })}
        />
        <CloseButton label="Close the cell" onClick={() => adjust(NO_CELL)} />
      </div>
      <CellStrip
        cell={cell}
        coloring={coloring}
        selected={selected}
        onSelect={(index) => adjust({ "cell-block": cell.blocks[index]?.id })}
      />
    </section>
  );
}

type ToolbarProps = ViewProps & {
  heap: string;
  answer: Fragmentation | undefined;
  range: HeapRange | undefined;
  fittingCell: number;
};

function Toolbar({ trace, heap, answer, range, fittingCell }: ToolbarProps) {
  const ranges = (answer?.ranges ?? []).toSorted((a, b) => b.size - a.size);
  const sizes = [1 / 4, 1 / 2, 1, 2, 4, 8, 16].map((factor) => fittingCell * factor);
  return (
    <div class="toolbar">
      <Select
        label="Heap"
        value={heap}
        options={passingHeaps(trace.info).map((name) => [name, name])}
        onChange={(map) =>
          navigate({ ...NEW_TREE, ...NO_CELL, map, range: undefined, cell: undefined })
        }
      />
      <Select
        label="Address range"
        value={range?.address ?? "No range"}
        options={ranges.map((it) => [it.address, `${it.address}, ${formatSize(it.size)}`])}
        onChange={(address) => navigate({ ...NO_CELL, range: address, cell: undefined })}
      />
      <Select
        label="Cell size"
        value={String(getNumber("cell") ?? fittingCell)}
        options={sizes.map((size) => [String(size), `${formatRoundSize(size)} cells`])}
        onChange={(size) => navigate({ cell: size })}
      />
      <Search />
      <Filters trace={trace} />
      {answer && answer.range_count > ranges.length && (
        <span class="muted">
          Of {formatCount(answer.range_count)} ranges, these have the most free.
        </span>
      )}
    </div>
  );
}

/** The cells of the pages that the selected row is blamed for. */
function useLitCells(source: TreeSource, range: HeapRange | undefined): Lit | undefined {
  const under = withoutLine(selectedPath() ?? []);
  const parameters = { ...treeParameters(source), under, depth: 0, top: MOST_RANGES };
  const { data } = useQuery<Fragmentation>(
    source.entry,
    "fragmentation",
    under.length && under.at(-1) !== OTHER ? parameters : undefined,
    { subject: source.parameters.cell },
  );
  if (!data) return undefined;
  const cellsOf = (it: HeapRange) =>
    (source.member === "blame" ? it.blame_cells : it.mostly_empty_cells) ?? [];
  const cells = data.ranges.filter((it) => it.address === range?.address).flatMap(cellsOf);
  return { cells, elsewhere: data.ranges.flatMap(cellsOf).length - cells.length };
}

function Splitters({ splitters }: Pick<Fragmentation, "splitters">) {
  if (!splitters?.length) return null;
  return (
    <ul aria-label="What splits the free space">
      {splitters.map(({ address, size, free_before, free_after, contents }) => (
        <li key={address}>
          <button
            onClick={() =>
              adjust({ range: address, "cell-at": address, "cell-block": contents.blocks[0]?.id })
            }
          >
            {formatSize(size)} at {address}
          </button>{" "}
          keeps {formatSize(free_before)} and {formatSize(free_after)} of free space apart
        </li>
      ))}
    </ul>
  );
}

/** `atPeak` are the heap's ranges at its fullest. They set the scale, which then stays put. */
function Mapped({ trace, heap, atPeak }: ViewProps & { heap: string; atPeak: HeapRange[] }) {
  const chosen = parseAddress(get("range") ?? "");
  const anchor = chosen
    ? (atPeak.find((it) => holds(it, chosen)) ?? { address: chosen, size: 1 })
    : chooseRange(atPeak);
  const fittingCell = cellSizeFor(chooseRange(atPeak, anchor), atPeak);
  const member = getChoice("mode", BLAMES);
  const parameters = {
    at: cursorText(),
    heap: exactly(heap),
    cell: getNumber("cell") ?? fittingCell,
  };
  const source: TreeSource = {
    entry: trace,
    command: "fragmentation",
    parameters,
    member,
    label: "Blame",
    isTableOnly: true,
    blocks: [{ title: "Live", heap: exactly(heap), isUnlisted: true }],
    ifEmpty: member === "blame" ? "No page has unused bytes." : "No page is under half full.",
  };
  const state = useTree<Fragmentation>(source);
  const { data, error } = state.query;
  const range = data && chooseRange(data.ranges, anchor);
  const lit = useLitCells(source, range);

  const cellAt = parseAddress(get("cell-at") ?? "");
  const hasCell = cellAt && range && holds(range, cellAt);
  const inCell = { ...filters(), ...parameters, "cell-at": cellAt, top: MOST_BLOCKS, depth: 0 };
  const cellQuery = useQuery<Fragmentation>(trace, "fragmentation", hasCell ? inCell : undefined);
  const cell = cellQuery.data?.cell;
  const blockId = getNumber("cell-block");
  const block = useBlock(trace, blockId, data && (cell?.blocks ?? []));
  const blockIndex = cell?.blocks.findIndex(({ id }) => id === blockId) ?? -1;
  // A cell's only block is selected with it.
  const only = cell?.count === 1 && !cellQuery.isBusy ? cell.blocks[0] : undefined;
  useLayoutEffect(() => {
    if (only && blockId === undefined) adjust({ "cell-block": only.id });
  }, [only, blockId]);

  const map = ({ cell_size }: Fragmentation) =>
    range ? (
      <>
        <Summary range={range} lit={lit} />
        <FillMap
          range={range}
          cellSize={cell_size}
          lit={lit?.cells}
          selected={hasCell ? Math.floor(distance(range.address, cellAt) / cell_size) : -1}
          onSelect={(index) =>
            adjust({ ...NO_CELL, "cell-at": addressAfter(range.address, index * cell_size) })
          }
        />
      </>
    ) : (
      <p class="notice">
        {heap} has no memory at this moment. Drag on the timeline to look at another.
      </p>
    );
  return (
    <>
      <Toolbar trace={trace} heap={heap} answer={data} range={range} fittingCell={fittingCell} />
      <div class="panes">
        <div class="column map">
          <Answer query={state.query}>{map}</Answer>
          {cell && <CellPanel cell={cell} selected={blockIndex} />}
        </div>
        <aside class="details wide" aria-label="Blame">
          <header>
            <h2 class="whole-row">
              Blame <span class="muted">Whose blocks keep unused bytes in use</span>
            </h2>
            <Mode options={BLAMES} />
            <Perspective urlKey="blame-by" />
          </header>
          <Splitters splitters={data?.splitters} />
          {!error && <TreeBody state={state} />}
          {block && (
            <div class="scrolls divided" tabIndex={0}>
              <BlockDetails trace={trace} block={block} />
            </div>
          )}
        </aside>
      </div>
    </>
  );
}

export function FragmentationView({ trace }: ViewProps) {
  const heap = mappedHeap(trace.info);
  const outline = {
    heap: exactly(heap ?? ""),
    at: "peak",
    cell: 2 ** 50,
    depth: 0,
    top: MOST_RANGES,
  };
  const query = useQuery<Fragmentation>(
    trace,
    "fragmentation",
    heap === undefined ? undefined : outline,
    { subject: heap },
  );
  if (heap === undefined)
    return (
      <>
        <div class="toolbar">
          <Filters trace={trace} />
        </div>
        {get("heap") === undefined ? (
          <p class="notice">Nothing has been allocated.</p>
        ) : (
          <Hidden keys={["heap"]}>No heap passes the filters.</Hidden>
        )}
      </>
    );
  return (
    <Answer query={query}>
      {({ ranges }) => <Mapped trace={trace} heap={heap} atPeak={ranges} />}
    </Answer>
  );
}
