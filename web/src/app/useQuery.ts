import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { Latest } from "../model/latest";
import type { Info } from "../model/types";
import { tracePath, type ApiError, type Parameters } from "./api";
import { useLacksOf, type Qualified } from "./lacks";
import { epoch, isLive, listing, type Entry } from "./library";
import { requestUntilAnswered } from "./retry";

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
  /** It is no part of the view, so what it lacks is not for the banner. */
  isAside?: boolean;
};

type Held<T> = Omit<Query<T>, "isBusy"> & { owner?: unknown; question?: string };

const LAZY_MS = 200;

const SHOWN_ELSEWHERE_WHILE_RECORDING = ["unfinished", "sample"];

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

function revisionOf({ id, status, file_bytes, frames_named }: Entry): string {
  return [id, status, file_bytes, frames_named].join();
}

/** Undefined parameters ask nothing. */
export function useQuery<T>(
  entry: Entry,
  command: string,
  parameters: Parameters | undefined,
  { subject, isLazy, isHeld, isAside }: Options = {},
): Query<T> {
  const [held, setHeld] = useState<Held<T>>({});
  const question = parameters && tracePath(entry.name, command, parameters);
  const latest = useMemo(() => {
    const owner: Latest<T> = new Latest<T>(requestUntilAnswered, (outcome) => {
      const { question } = outcome;
      const asked = new URLSearchParams(question.slice(question.indexOf("?")));
      if ("answer" in outcome) setHeld({ owner, question, asked, data: outcome.answer });
      else setHeld({ owner, question, error: outcome.error as ApiError });
    });
    return owner;
  }, [entry.name, command, subject, !question]);
  const other =
    parameters?.other && listing.value?.traces.find((it) => it.name === parameters.other);
  const revision = [epoch.value, revisionOf(entry), other && revisionOf(other)].join();
  useLayoutEffect(() => () => latest.stop(), [latest]);
  useLayoutEffect(() => {
    if (question && !isHeld) latest.want(question, revision, isLazy ? LAZY_MS : 0);
  }, [latest, question, revision, isHeld]);
  useLacksOf(
    held.owner === latest && !isAside ? (held.data as Qualified | undefined) : undefined,
    isLive(entry) && !other ? SHOWN_ELSEWHERE_WHILE_RECORDING : [],
  );
  return held.owner === latest
    ? { ...held, isBusy: held.question !== question }
    : { isBusy: !!question };
}
