import { useMemo } from "preact/hooks";
import {
  formatCount,
  formatOrigin,
  formatShare,
  formatSigned,
  formatSize,
  shortName,
} from "../model/format";
import {
  columnValue,
  hasChildren,
  OTHER,
  pathId,
  pathOf,
  shownName,
  visibleRows,
} from "../model/tree";
import type { Column, Measure, NodeId, Path, Row, Sort } from "../model/tree";
import type { Tree } from "../model/types";
import type { Point } from "./useCanvas";
import { ColumnHeader, VirtualList, type RowAttributes } from "./VirtualList";

/** What a tree table and a flame graph both take. */
export type TreeProps = {
  tree: Tree;
  label: string;
  measure?: Measure;
  signed?: boolean;
  selected?: Path;
  /** Text to mark in names. */
  match?: string;
  onSelect: (path: Path) => void;
  onMenu?: (path: Path, node: Tree, at: Point) => void;
};

type Props = TreeProps & {
  open: ReadonlySet<NodeId>;
  sort: Sort;
  onToggle: (row: Row) => void;
  onSort: (sort: Sort) => void;
  /** Asks for the rows that "(other)" stands for. */
  onMore?: () => void;
  /** What the tree counts, unless that is blocks. */
  countTitle?: string;
};

const COLUMNS: [Column, string][] = [
  ["bytes", "Bytes"],
  ["self", "Self"],
  ["count", "Blocks"],
  ["average", "Average"],
  ["name", "Name"],
];

// Deep stacks get narrower steps, so that their names stay in view.
function indentStep(rows: readonly Row[]): string {
  const deepest = rows.reduce((most, row) => Math.max(most, row.depth), 1);
  return `min(14px, 38% / ${deepest})`;
}

function find(text: string, match: string | undefined): number {
  return match ? text.toLowerCase().indexOf(match.toLowerCase()) : -1;
}

function marked(text: string, match: string | undefined) {
  const start = find(text, match);
  const end = start + (match?.length ?? 0);
  if (start < 0) return text;
  return [text.slice(0, start), <mark>{text.slice(start, end)}</mark>, text.slice(end)];
}

function Name({ name, match }: { name: string; match?: string }) {
  const short = shortName(name);
  const text = find(short, match) < 0 && find(name, match) >= 0 ? name : short || "(none)";
  return (
    <span class="clipped" title={name}>
      {marked(text, match)}
    </span>
  );
}

export function TreeTable(props: Props) {
  const { tree, open, sort, signed, measure = "bytes", onSelect, onToggle, onMenu, onMore } = props;
  const rows = useMemo(
    () => visibleRows(tree, open, sort),
    [tree, open, sort.column, sort.reversed, sort.byRank],
  );
  const selectedId = props.selected && pathId(props.selected);
  const selected = rows.findIndex((row) => row.id === selectedId);
  const step = indentStep(rows);
  const whole = rows.reduce((most, row) => Math.max(most, Math.abs(row.node[measure])), 0);
  const number = (value: number, format: (value: number) => string) =>
    signed ? formatSigned(value, format) : format(value);

  function openMenu(row: Row, element: Element | null) {
    const box = element?.getBoundingClientRect();
    if (box) onMenu?.(pathOf(row), row.node, { x: box.right, y: box.bottom });
  }

  function activate(row: Row) {
    if (row.node.name === OTHER) onMore?.();
    else if (row.parent && hasChildren(row.node)) onToggle(row);
  }

  function onKeyDown(event: KeyboardEvent) {
    const row = rows[selected];
    if (!row) return;
    const next = rows[selected + 1];
    if (event.key === "Enter" || event.key === " ") {
      activate(row);
    } else if (event.key === "ArrowRight") {
      if (!row.isOpen) activate(row);
      else if (next?.parent === row) onSelect(pathOf(next));
    } else if (event.key === "ArrowLeft") {
      if (row.isOpen && hasChildren(row.node)) activate(row);
      else if (row.parent) onSelect(pathOf(row.parent));
    } else if (event.key === "ContextMenu" || (event.key === "F10" && event.shiftKey)) {
      openMenu(row, (event.currentTarget as Element).querySelector("[aria-selected=true]"));
    } else {
      return;
    }
    event.preventDefault();
  }

  function renderRow(row: Row, attributes: RowAttributes) {
    const { node } = row;
    const canOpen = row.parent && hasChildren(node);
    const trend = !signed ? "" : node[measure] < 0 ? "shrank" : "grew";
    const average = columnValue(node, "average");
    return (
      <div
        {...attributes}
        aria-level={row.depth + 1}
        aria-expanded={canOpen ? row.isOpen : undefined}
        onDblClick={() => activate(row)}
        onContextMenu={(event) => {
          if (!onMenu) return;
          event.preventDefault();
          onMenu(pathOf(row), node, { x: event.clientX, y: event.clientY });
        }}
      >
        <div role="gridcell" class={`share ${trend}`}>
          <i style={{ width: `${(100 * Math.abs(node[measure])) / (whole || 1)}%` }} />
          <span>{signed ? "" : formatShare(node[measure], tree[measure])}</span>
        </div>
        <div role="gridcell" class={`number ${trend}`} title={`${formatCount(node.bytes)} bytes`}>
          {number(node.bytes, formatSize)}
        </div>
        <div role="gridcell" class="number muted">
          {node.self && node.name !== OTHER ? number(node.self, formatSize) : ""}
        </div>
        <div role="gridcell" class="number">
          {number(node.count, formatCount)}
        </div>
        <div role="gridcell" class="number muted">
          {average > 0 ? formatSize(average) : ""}
        </div>
        <div
          role="gridcell"
          class="tree-name"
          style={{ paddingLeft: `calc(${row.depth} * ${step})` }}
        >
          <span
            class={canOpen ? "twisty" : "twisty none"}
            aria-hidden
            onDblClick={(event) => event.stopPropagation()}
            onClick={(event) => {
              event.stopPropagation();
              if (canOpen) onToggle(row);
            }}
          />
          <Name name={shownName(node)} match={props.match} />
          <span class="place clipped muted" title={node.file}>
            {marked(formatOrigin(node), props.match)}
          </span>
          {node.name === OTHER && onMore && (
            <button class="link" tabIndex={-1} onClick={onMore}>
              Show more rows
            </button>
          )}
          {onMenu && row.parent && node.name !== OTHER && (
            <button
              class="row-menu"
              tabIndex={-1}
              aria-label="Menu"
              onClick={(event) => openMenu(row, event.currentTarget)}
            >
              …
            </button>
          )}
        </div>
      </div>
    );
  }

  const header = COLUMNS.map(([column, title]) => {
    const isSorted = sort.column === column;
    const ascends = (column === "name") !== sort.reversed;
    return (
      <ColumnHeader
        key={column}
        isNumber={column !== "name"}
        order={!isSorted ? undefined : ascends ? "ascending" : "descending"}
        onSort={() => props.onSort({ column, reversed: isSorted && !sort.reversed })}
      >
        {(column === "count" && props.countTitle) || title}
      </ColumnHeader>
    );
  });
  return (
    <VirtualList
      class="tree-table"
      role="treegrid"
      label={props.label}
      header={[<ColumnHeader isNumber>{signed ? "Change" : "Share"}</ColumnHeader>, header]}
      count={rows.length}
      selected={selected}
      onSelect={(index) => rows[index] && onSelect(pathOf(rows[index]))}
      onKeyDown={onKeyDown}
      row={(index, attributes) => rows[index] && renderRow(rows[index], attributes)}
    />
  );
}
