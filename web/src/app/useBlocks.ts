// A list of blocks, and the selected one. That is known by its id, so it stays the same block
// while the cursor, the order or the zoom changes the list.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Block, BlockList } from "../model/types";
import { encode, type Parameters } from "./api";
import { adjust, getAll, getNumber } from "./route";
import { usePages, type Pages } from "./usePages";
import { useQuery, type Trace } from "./useQuery";

export type Blocks = Pages<BlockList, Block> & {
  selected: Block | undefined;
  /** -1 when its place in the list is unknown, or it has none. */
  selectedIndex: number;
  onSelect: (index: number) => void;
};

/** The block with this id: from those at hand once they have come, or else from the server. */
export function useBlock(
  trace: Trace,
  id: number | undefined,
  atHand: readonly Block[] | undefined,
): Block | undefined {
  const found = atHand?.find((block) => block.id === id);
  const frames = { hide: getAll("hide"), "all-frames": getAll("all-frames") };
  const isMissing = id !== undefined && atHand && !found;
  const { data } = useQuery<BlockList>(
    trace,
    "blocks",
    isMissing ? { ...frames, among: `block:${id}` } : undefined,
    { subject: id },
  );
  const last = useRef<Block | undefined>(undefined);
  last.current = found ?? data?.blocks[0] ?? last.current;
  return last.current?.id === id ? last.current : undefined;
}

export function useBlocks(
  trace: Trace,
  command: string,
  parameters: Parameters | undefined,
  rows?: number,
): Blocks {
  const itemsOf = (list: BlockList) => list.blocks;
  const pages = usePages(trace, { command, parameters, rows, itemsOf });
  const { query, items, skip } = pages;
  const id = getNumber("block");
  const selected = useBlock(trace, id, query.data && items);

  // A key can select a row whose page has yet to come. With none selected, the first is wanted.
  const [awaitedIndex, setAwaitedIndex] = useState<number>();
  const wantedIndex = awaitedIndex ?? (id === undefined ? skip : undefined);
  const wanted = wantedIndex === undefined || query.isBusy ? undefined : items[wantedIndex - skip];
  useLayoutEffect(() => {
    if (wanted) onSelect(items.indexOf(wanted) + skip);
  }, [wanted]);

  function onSelect(index: number) {
    const block = items[index - skip];
    setAwaitedIndex(block ? undefined : index);
    if (block) adjust({ block: block.id });
  }

  // Its place stays known when it is scrolled far away, so that the keys go on from there.
  const question = `${id} ${encode(parameters ?? {})}`;
  const place = useRef({ question: "", index: -1 });
  const inPage = items.findIndex((block) => block.id === id);
  if (inPage >= 0 && !query.isBusy) place.current = { question, index: skip + inPage };
  const keptIndex = place.current.question === question ? place.current.index : -1;
  const selectedIndex = awaitedIndex ?? (inPage >= 0 ? skip + inPage : keptIndex);
  return { ...pages, selected, selectedIndex, onSelect };
}
