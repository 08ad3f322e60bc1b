// A whole tree that is already in memory, as a table or a flame graph. It keeps its own state.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { firstOpen, idsToOpen, isEmpty, nodeAt } from "../model/tree";
import type { Measure, NodeId, Path, Row, Sort } from "../model/tree";
import type { Tree } from "../model/types";
import { Choice, DISPLAYS, type Display } from "./Choice";
import { FlameGraph } from "./FlameGraph";
import { TreeTable } from "./TreeTable";

type Props = {
  tree: Tree;
  label: string;
  measure?: Measure;
  signed?: boolean;
  firstDisplay?: Display;
  /** More controls for its toolbar. */
  children?: ComponentChildren;
};

export function TreeExplorer({ firstDisplay = "flame", children, ...shown }: Props) {
  const { tree, measure = "bytes" } = shown;
  const [display, setDisplay] = useState(firstDisplay);
  const [open, setOpen] = useState<ReadonlySet<NodeId>>(() => new Set(firstOpen(tree, measure)));
  const [sort, setSort] = useState<Sort>({ column: measure, reversed: false });
  const [selected, setSelected] = useState<Path>();
  const [focus, setFocus] = useState<Path>([]);
  const [match, setMatch] = useState("");
  const common = { ...shown, selected, match, onSelect: setSelected };
  const focused = nodeAt(tree, focus);
  const toggle = ({ id, node, isOpen }: Row) =>
    setOpen(
      new Set(isOpen ? [...open].filter((it) => it !== id) : [...open, ...idsToOpen(node, id)]),
    );
  return (
    <div class="column">
      <div class="toolbar">
        {children}
        <Choice label="Display" value={display} options={DISPLAYS} onChange={setDisplay} />
        <input
          type="search"
          aria-label="Highlight"
          placeholder="Highlight"
          onInput={(event) => setMatch(event.currentTarget.value)}
        />
      </div>
      {isEmpty(tree) ? (
        <p class="notice">There are no such blocks.</p>
      ) : display === "table" ? (
        <TreeTable {...common} open={open} sort={sort} onSort={setSort} onToggle={toggle} />
      ) : (
        <FlameGraph
          {...common}
          tree={focused ?? tree}
          focus={focused ? focus : []}
          onFocus={setFocus}
        />
      )}
    </div>
  );
}
