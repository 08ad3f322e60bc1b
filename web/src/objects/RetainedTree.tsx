// The retained tree, of which deeper rows are fetched as they are opened.
import { useEffect, useState } from "preact/hooks";
import { TreeTable } from "../components/TreeTable";
import { heavyChain, LARGEST_FIRST, pathOf, ROOT_ID } from "../model/tree";
import type { NodeId, Path, Row } from "../model/tree";
import { LEVELS_PER_REQUEST } from "./httpSource";
import { messageOf, Pending, useAnswer } from "./loading";
import { grafted, retainedNodeAt } from "./retainedNodes";
import { referenceTo, type ObjectSource, type Reference, type RetainedNode } from "./source";

type Props = { source: ObjectSource; onSelect: (object: Reference) => void };

// The way to the bulk, as far as its rows have come.
function firstOpen(tree: RetainedNode): NodeId[] {
  return heavyChain(tree, ROOT_ID, "bytes", 0.3).slice(1, LEVELS_PER_REQUEST);
}

export function RetainedTree({ source, onSelect }: Props) {
  const answer = useAnswer(() => source.retained([]), [source]);
  const [tree, setTree] = useState<RetainedNode>();
  const [open, setOpen] = useState<ReadonlySet<NodeId>>(new Set());
  const [sort, setSort] = useState(LARGEST_FIRST);
  const [selected, setSelected] = useState<Path>();
  const [problem, setProblem] = useState("");
  useEffect(() => {
    setTree(answer.value);
    setOpen(new Set(answer.value ? firstOpen(answer.value) : []));
  }, [answer.value]);
  if (!tree) return <Pending answer={answer} />;

  function toggle(row: Row) {
    const next = new Set(open);
    if (!next.delete(row.id)) next.add(row.id);
    setOpen(next);
    if (!row.node.more || row.isOpen) return;
    const path = pathOf(row);
    setProblem("");
    source.retained(path).then(
      (node) => setTree((old) => old && grafted(old, path, node)),
      (error) => setProblem(messageOf(error)),
    );
  }

  return (
    <>
      <p class={problem ? "object-hint danger" : "object-hint muted"}>
        {problem ||
          "A row holds what would be freed with it. Alike objects share a row; " +
            "select one to see its largest."}
      </p>
      <TreeTable
        countTitle="Objects"
        label="Retained tree"
        tree={tree}
        open={open}
        sort={sort}
        selected={selected}
        onSort={setSort}
        onToggle={toggle}
        onSelect={(path) => {
          setSelected(path);
          const node = retainedNodeAt(tree, path);
          if (node?.address) onSelect(referenceTo(node.address, node.id));
        }}
      />
    </>
  );
}
