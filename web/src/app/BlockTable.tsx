import { ColumnHeader, VirtualList } from "../components/VirtualList";
import { formatDuration, formatSize, formatTime } from "../model/format";
import type { Block } from "../model/types";
import { lifetimeOf, stackText } from "./blocks";
import type { Blocks } from "./useBlocks";
import type { Trace } from "./useQuery";

type Props = {
  trace: Trace;
  list: Blocks;
  isNarrow?: boolean;
  /** As `--sort` takes it. */
  sort: string;
  onSort: (sort: string) => void;
};

const COLUMNS: { title: string; ascending?: string; descending?: string }[] = [
  { title: "Address", ascending: "address" },
  { title: "Size", descending: "size" },
  { title: "Allocated", ascending: "oldest", descending: "newest" },
  { title: "Lifetime", descending: "lifetime" },
];

export function BlockTable({ trace, list, isNarrow, sort, onSort }: Props) {
  const header = COLUMNS.map(({ title, ascending, descending }, i) => (
    <ColumnHeader
      isNumber={i > 0}
      order={sort === ascending ? "ascending" : sort === descending ? "descending" : undefined}
      onSort={() => onSort([ascending, descending].find((it) => it && it !== sort) ?? sort)}
    >
      {title}
    </ColumnHeader>
  ));
  const cells = (block: Block) => [
    <div role="gridcell" class="clipped">
      <code>{block.address}</code>
    </div>,
    [
      formatSize(block.size),
      formatTime(block.allocated.time),
      block.freed ? formatDuration(lifetimeOf(trace, block)) : "not freed",
    ].map((text) => (
      <div role="gridcell" class="number">
        {text}
      </div>
    )),
    !isNarrow && (
      <div role="gridcell" class="clipped">
        <span class="muted">{block.type ?? block.heap}</span> {stackText(block.allocated)}
      </div>
    ),
  ];
  return (
    <VirtualList
      label="Blocks"
      class={isNarrow ? "block-table narrow" : "block-table"}
      header={[header, !isNarrow && <ColumnHeader>Allocated by</ColumnHeader>]}
      count={list.query.data?.count ?? 0}
      selected={list.selectedIndex}
      onSelect={list.onSelect}
      onShown={list.onShown}
      row={(index, attributes) => {
        const block = list.items[index - list.skip];
        return <div {...attributes}>{block ? cells(block) : "…"}</div>;
      }}
    />
  );
}
