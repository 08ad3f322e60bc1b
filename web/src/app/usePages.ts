// A list on the server, of which only the rows around those in view are held.
import { useState } from "preact/hooks";
import type { Parameters } from "./api";
import { useQuery, type Query, type Trace } from "./useQuery";

const PAGE = 50;

export type Pages<Answer, Item> = {
  query: Query<Answer>;
  /** The rows that are held, and the index of the first. */
  items: readonly Item[];
  skip: number;
  onShown: (first: number) => void;
};

type Source<Answer, Item> = {
  command: string;
  parameters: Parameters | undefined;
  itemsOf: (answer: Answer) => Item[];
  rows?: number;
};

function pageAround(index: number): number {
  return Math.max(0, Math.floor(index / PAGE - 0.5) * PAGE);
}

export function usePages<Answer, Item>(
  trace: Trace,
  { command, parameters, itemsOf, rows = 3 * PAGE }: Source<Answer, Item>,
  firstIndex = 0,
): Pages<Answer, Item> {
  const [wanted, setWanted] = useState(pageAround(firstIndex));
  const query = useQuery<Answer>(
    trace,
    command,
    parameters && { ...parameters, skip: wanted, top: rows },
    { isLazy: true },
  );
  const items = query.data ? itemsOf(query.data) : [];
  const skip = Number(query.asked?.get("skip") ?? 0);
  return { query, items, skip, onShown: (first) => setWanted(pageAround(first)) };
}
