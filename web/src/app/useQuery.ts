import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { Latest } from "../model/latest";
import type { Info } from "../model/types";
import { ApiError, request, tracePath, type Parameters } from "./api";
import { useLacksOf, type Qualified } from "./lacks";
import { epoch, type Entry } from "./library";

/** A trace that is being looked at. */
export type Trace = Entry & { info: Info };
export type ViewProps = { trace: Trace };

export type Query<T> = {
  /** The last answer stays while the next is on its way, so that nothing flickers. */
  data?: T;
  /** The parameters that `data` answers. */
  asked?: URLSearchParams;
  error?: ApiError;
  isBusy: boolean;
};

type Options = {
  /** When this changes, the last answer is of no use any more. */
  subject?: unknown;
  /** For a query that is too slow to follow a drag: it waits until that has ended. */
  isLazy?: boolean;
  /** The parameters are about to change, so are not asked. The last answer stays. */
  isHeld?: boolean;
};

type Held<T> = Omit<Query<T>, "isBusy"> & { owner?: unknown; question?: string };

const LAZY_MS = 200;

/** How long work that can wait leaves the server to the first view. */
export const FIRST_VIEW_MS = 700;

export function useAfter(delayMs: number): boolean {
  const [isOver, setOver] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setOver(true), delayMs);
    return () => clearTimeout(timer);
  }, [delayMs]);
  return isOver;
}

/** Undefined parameters ask nothing. */
export function useQuery<T>(
  entry: Entry,
  command: string,
  parameters: Parameters | undefined,
  { subject, isLazy, isHeld }: Options = {},
): Query<T> {
  const [held, setHeld] = useState<Held<T>>({});
  const question = parameters && tracePath(entry.name, command, parameters);
  const latest = useMemo(() => {
    const owner: Latest<T> = new Latest(
      (path, signal) => request<T>(path, { signal }),
      (outcome) =>
        setHeld((old) => {
          const { question } = outcome;
          const asked = new URLSearchParams(question.slice(question.indexOf("?")));
          if ("answer" in outcome) return { owner, question, asked, data: outcome.answer };
          const error = outcome.error as ApiError;
          // A lost server has a banner of its own, and what is on the screen is still true.
          const isStillTrue = !error.status && old.owner === owner && old.data;
          return isStillTrue ? old : { owner, question, error };
        }),
    );
    return owner;
  }, [entry.name, command, subject, !question]);
  const revision = [epoch.value, entry.status, entry.file_bytes, entry.frames_named].join();
  useLayoutEffect(() => () => latest.stop(), [latest]);
  useLayoutEffect(() => {
    if (question && !isHeld) latest.want(question, revision, isLazy ? LAZY_MS : 0);
  }, [latest, question, revision, isHeld]);
  useLacksOf(held.owner === latest ? (held.data as Qualified | undefined) : undefined);
  return held.owner === latest
    ? { ...held, isBusy: held.question !== question }
    : { isBusy: !!question };
}
