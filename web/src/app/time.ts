// The cursor, the range and the zoom, in seconds.
import { useRef } from "preact/hooks";
import type { Options } from "../components/Choice";
import { fitted, lengthOf } from "../model/scale";
import { knownSeconds, markText, numberedMarks } from "../model/times";
import type { Info, Moment, Span } from "../model/types";
import { adjust, get } from "./route";
import { peakHeaps } from "./state";
import { useQuery, type Trace } from "./useQuery";

export const TIME_HINT =
  "Seconds (1.5, 250ms), a mark, start, peak, end, frame:N, event:N or end-5s";

export function extentOf(info: Info): Span {
  return { from: info.start, to: info.end };
}

export function viewOf(info: Info): Span {
  const [from = NaN, to = NaN] = get("zoom")?.split("..").map(Number) ?? [];
  return from < to ? fitted(from, to - from, extentOf(info)) : extentOf(info);
}

export function setView(info: Info, view: Span): void {
  const isWhole = lengthOf(view) >= lengthOf(extentOf(info));
  adjust({ zoom: isWhole ? undefined : `${view.from.toFixed(7)}..${view.to.toFixed(7)}` });
}

/** A TIME in seconds. While the server works one out, the last one stays. */
export function useSeconds(trace: Trace, text: string): number | undefined {
  const heap = peakHeaps(trace.info);
  const known = knownSeconds(trace.info, text, heap.length > 0);
  const { data } = useQuery<Moment>(
    trace,
    "moment",
    known === undefined ? { at: text, heap } : undefined,
  );
  const last = useRef(known);
  return (last.current = known ?? data?.time ?? last.current);
}

/** The moments that have names. */
export function placeOptions(info: Info): Options<string> {
  const snapshots = (info.snapshots ?? []).map(
    (_, i) => [`snapshot:${i + 1}`, `Snapshot ${i + 1}`] as const,
  );
  const marks = numberedMarks(info.marks).map((mark) => {
    const repeat = mark.occurrence === 1 ? "" : ` (${mark.occurrence})`;
    return [markText(mark), mark.name + repeat] as const;
  });
  return [["start", "Start"], ["peak", "Peak"], ["end", "End"], ...snapshots, ...marks];
}
