// Answers that take a while, and lists that come a page at a time.
import type { ComponentChildren } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { formatCount } from "../model/format";
import { NavigationContext } from "./links";
import type { Rows } from "./source";

export const FIRST_ROWS: Rows = { skip: 0, top: 100 };
const FURTHER_ROWS = 500;

/** While a new answer is awaited, the last one stays, so that nothing flickers. */
export type Answer<T> = { value?: T; error?: string; isStale: boolean };

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function useAnswer<T>(
  ask: () => Promise<T>,
  inputs: readonly unknown[],
  delayMs = 0,
): Answer<T> {
  const [answer, setAnswer] = useState<Answer<T>>({ isStale: true });
  useEffect(() => {
    let isWanted = true;
    setAnswer((old) => ({ ...old, isStale: true }));
    const timer = setTimeout(() => {
      ask().then(
        (value) => isWanted && setAnswer({ value, isStale: false }),
        (error) => isWanted && setAnswer({ error: messageOf(error), isStale: false }),
      );
    }, delayMs);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, inputs);
  return answer;
}

/** In place of an answer that is not there. */
export function Pending({ answer }: { answer: Answer<unknown> }) {
  return answer.error && !answer.isStale ? (
    <p class="notice danger" role="alert">
      {answer.error}
    </p>
  ) : (
    <p class="notice" role="status">
      Loading…
    </p>
  );
}

type PagedProps<T> = {
  label: string;
  class: string;
  header?: ComponentChildren;
  first: readonly T[];
  count: number;
  load: (rows: Rows) => Promise<readonly T[]>;
  row: (item: T) => ComponentChildren;
};

export function PagedTable<T>({ first, count, load, row, ...props }: PagedProps<T>) {
  const { rows, showRows } = useContext(NavigationContext);
  const [loaded, setLoaded] = useState({ first, items: first });
  const [problem, setProblem] = useState("");
  const wanted = Math.min(Math.max(rows?.[props.label] ?? 0, first.length), count);
  const items = loaded.first === first ? loaded.items.slice(0, wanted) : first;
  useEffect(() => {
    setProblem("");
    if (items.length >= wanted) return;
    let isWanted = true;
    load({ skip: items.length, top: wanted - items.length }).then(
      (more) => isWanted && setLoaded({ first, items: [...items, ...more] }),
      (error) => isWanted && setProblem(messageOf(error)),
    );
    return () => void (isWanted = false);
  }, [first, wanted]);
  const showMore = () => showRows(props.label, wanted + FURTHER_ROWS);
  return (
    <>
      <table class={props.class} aria-label={props.label}>
        {props.header && <thead>{props.header}</thead>}
        <tbody>{items.map(row)}</tbody>
      </table>
      {items.length < count && (
        <p>
          <button onClick={showMore}>Show more</button>{" "}
          <span class={problem ? "danger" : "muted"}>
            {problem || `${formatCount(items.length)} of ${formatCount(count)}`}
          </span>
        </p>
      )}
    </>
  );
}
