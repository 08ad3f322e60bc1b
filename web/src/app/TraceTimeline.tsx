// The timeline with its data.
import { useLayoutEffect, useMemo } from "preact/hooks";
import { Timeline } from "../components/Timeline";
import { lengthOf, panned, timeAt } from "../model/scale";
import { markText, timeText } from "../model/times";
import type { Span, TimelineData } from "../model/types";
import type { Parameters } from "./api";
import { hasFirstChart } from "./firstChart";
import { errorText, Prose } from "./notices";
import { adjust, follow, get, getAll, navigate } from "./route";
import { drawnBlocks } from "./selection";
import { cursorText, hasRange, plainHref, rangeTexts } from "./state";
import { extentOf, setView, useSeconds, viewOf } from "./time";
import { TimeControls } from "./TimeControls";
import { FIRST_VIEW_MS, useAfter, useQuery, type Query, type Trace } from "./useQuery";

type Props = {
  trace: Trace;
  /** The view below is about a range, and not about the cursor. */
  prefersRange: boolean;
};

const MOST_PARTS = 6;
// With more events in view than this, a rough chart comes first. The index nearly draws that alone,
// so long as each of its steps spans several chunks of the file.
const MANY_EVENTS = 4_000_000;
const EVENTS_PER_ROUGH_POINT = 500_000;

function useChart(
  trace: Trace,
  view: Span,
  parameters: Parameters | undefined,
): Query<TimelineData> {
  const { info } = trace;
  const asked = parameters && {
    ...parameters,
    from: timeText(info, view.from),
    to: timeText(info, view.to),
  };
  const events = (info.events * lengthOf(view)) / (info.duration || 1);
  const startsRough =
    events > MANY_EVENTS && asked && parameters.along === undefined && parameters.by !== "line";
  const roughPoints = Math.min(Math.round(events / EVENTS_PER_ROUGH_POINT), 64);
  const rough = useQuery<TimelineData>(
    trace,
    "timeline",
    startsRough ? { ...asked, points: roughPoints } : undefined,
    { isLazy: true },
  );
  const points = Math.min(innerWidth, events > MANY_EVENTS ? 600 : 2000);
  const isDue = useAfter(FIRST_VIEW_MS) || !startsRough;
  const options = { subject: JSON.stringify(parameters), isLazy: true };
  const fine = useQuery<TimelineData>(
    trace,
    "timeline",
    asked && isDue ? { ...asked, points } : undefined,
    options,
  );
  if (fine.data && !fine.isBusy) return fine;
  return rough.data && (!fine.data || !rough.isBusy)
    ? rough
    : { ...fine, error: fine.error ?? rough.error };
}

function useRange(trace: Trace): Span | undefined {
  const [from, to] = [useSeconds(trace, rangeTexts().from), useSeconds(trace, rangeTexts().to)];
  if (!hasRange() || from === undefined || to === undefined) return undefined;
  return { from: Math.min(from, to), to: Math.max(from, to) };
}

/** The total leaves out nested heaps, so blocks that are all of one heap go by that heap's line. */
function withOwnTotal(data: TimelineData | undefined): TimelineData | undefined {
  return data?.series.length === 2 ? { ...data, series: data.series.slice(1) } : data;
}

export function TraceTimeline({ trace, prefersRange }: Props) {
  const { info } = trace;
  const view = viewOf(info);
  const cursor = useSeconds(trace, cursorText());
  const range = useRange(trace);
  const parts = get("parts") === "line" ? "line" : "heap";
  const chart = useChart(trace, view, { top: MOST_PARTS, by: parts });
  const selection = useChart(trace, view, drawnBlocks.value && { ...drawnBlocks.value, top: 2 });
  const selectedBytes = useMemo(() => withOwnTotal(selection.data), [selection.data]);

  const isSettled = !!(chart.data ?? chart.error);
  useLayoutEffect(() => {
    hasFirstChart.value = isSettled;
  }, [isSettled]);

  useLayoutEffect(() => {
    if (cursor !== undefined && (cursor < view.from - 1e-6 || cursor > view.to + 1e-6))
      setView(info, panned(view, cursor - timeAt(view, 0.5), extentOf(info)));
  }, [cursor]);

  return (
    <>
      <Timeline
        info={info}
        data={chart.data}
        parts={parts}
        onParts={(next) => navigate({ parts: next === "heap" ? undefined : next, off: undefined })}
        selection={selectedBytes}
        isSelectionPending={selection.isBusy}
        view={view}
        onView={(next) => setView(info, next)}
        cursor={cursor}
        onCursor={(time) => adjust({ at: timeText(info, time) })}
        range={range}
        onRange={(next) => adjust({ from: timeText(info, next.from), to: timeText(info, next.to) })}
        prefersRange={prefersRange}
        hidden={getAll("off")}
        onHidden={(names) => adjust({ off: names })}
        onDragStart={() => navigate()}
        onMark={(mark) => navigate({ at: markText(mark) })}
        onFinding={(time) =>
          follow(plainHref("findings", { at: timeText(info, time), near: time }))
        }
      >
        <TimeControls trace={trace} cursor={cursor} range={range} />
      </Timeline>
      {!!chart.error?.status && (
        <p class="banner" role="alert">
          <Prose>{errorText(chart.error)}</Prose>
        </p>
      )}
    </>
  );
}
