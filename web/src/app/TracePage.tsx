// One trace: its timeline, and one of the views below it.
import type { ComponentType } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { formatSize } from "../model/format";
import type { Info } from "../model/types";
import { LacksBanner } from "./lacks";
import { isLive, type Entry } from "./library";
import { Failure, Loading } from "./notices";
import { adjust, get, href } from "./route";
import { toView } from "./state";
import { TraceTimeline } from "./TraceTimeline";
import { useAfter, useQuery, type ViewProps } from "./useQuery";
import { AddressView } from "./views/AddressView";
import { CompareView } from "./views/CompareView";
import { FindingsBadge, FindingsView } from "./views/FindingsView";
import { FragmentationView } from "./views/FragmentationView";
import { SnapshotView } from "./views/ObjectViews";
import { OverviewView } from "./views/OverviewView";
import { ReplayView } from "./views/ReplayView";
import { RssView } from "./views/RssView";
import { AllocationsView, DeltaView, HeapView, LeaksView } from "./views/trees";

type View = {
  name: string;
  title: string;
  Body: ComponentType<ViewProps>;
  prefersRange?: true;
};

const OVERVIEW: View = { name: "overview", title: "Overview", Body: OverviewView };

const VIEWS: View[] = [
  OVERVIEW,
  { name: "heap", title: "Heap", Body: HeapView },
  { name: "delta", title: "Delta", Body: DeltaView, prefersRange: true },
  {
    name: "allocations",
    title: "Allocations",
    Body: AllocationsView,
    prefersRange: true,
  },
  { name: "leaks", title: "Leaks", Body: LeaksView },
  { name: "objects", title: "Objects", Body: SnapshotView },
  { name: "fragmentation", title: "Fragmentation", Body: FragmentationView },
  { name: "rss", title: "RSS", Body: RssView },
  { name: "replay", title: "Replay", Body: ReplayView },
  { name: "address", title: "Address search", Body: AddressView },
  { name: "findings", title: "Findings", Body: FindingsView },
  { name: "compare", title: "Compare", Body: CompareView },
];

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
  const isRecording = info.file.state === "recording";
  const trace = { ...entry, info };
  const view = VIEWS.find(({ name }) => name === get("view")) ?? OVERVIEW;
  return (
    <>
      <LacksBanner />
      <TraceTimeline trace={trace} prefersRange={!!view.prefersRange} />
      <nav class="tabs" aria-label="Views">
        {VIEWS.map(({ name, title }) => (
          <a
            href={href(name === view.name ? {} : toView(name))}
            aria-current={name === view.name ? "page" : undefined}
          >
            {title}
            {name === "findings" && <FindingsBadge trace={trace} />}
          </a>
        ))}
        {!!info.sample && isRecording && (
          <span
            class="chip"
            title={`About one block in every ${formatSize(info.sample)} was recorded`}
          >
            Sampled: all amounts are estimates
          </span>
        )}
      </nav>
      <view.Body trace={trace} />
    </>
  );
}
