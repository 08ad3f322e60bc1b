// One trace: its timeline, and one of the views below it.
import { useLayoutEffect } from "preact/hooks";
import type { Info } from "../model/types";
import { LacksBanner } from "./lacks";
import { isLive, type Entry } from "./library";
import { Failure, Loading } from "./notices";
import { adjust, get } from "./route";
import { TraceTimeline } from "./TraceTimeline";
import { useAfter, useQuery } from "./useQuery";
import { CurrentView, currentView, ViewTabs } from "./ViewTabs";

// Later ones are reached by name, by key or on the timeline.
const LISTED_MARKS = 500;

const CHECK_AFTER_MS = 2000;

export function TracePage({ entry }: { entry: Entry }) {
  const { data: info, error } = useQuery<Info>(entry, "info", { top: LISTED_MARKS, quick: true });
  // Looking for damage reads the whole file, so nothing waits for it. The banner shows the result.
  useQuery<Info>(
    entry,
    "info",
    useAfter(CHECK_AFTER_MS) && !isLive(entry) ? { top: 1 } : undefined,
  );
  useLayoutEffect(() => {
    if (isLive(entry) && !get("at")) adjust({ at: "end" });
  });
  if (error) return <Failure error={error} />;
  if (!info) return <Loading />;
  const trace = { ...entry, info };
  return (
    <>
      <LacksBanner />
      <TraceTimeline trace={trace} prefersRange={!!currentView().prefersRange} />
      <ViewTabs trace={trace} />
      <CurrentView trace={trace} />
    </>
  );
}
