// Bytes over time. Dragging scrubs; with Shift it marks a range, and on the axis it pans.
import type { ComponentChildren } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { formatRoundSize, formatSize, formatTime } from "../model/format";
import { clamp, fractionOf, lengthOf, panned, stepAt, timeAt, zoomed } from "../model/scale";
import type { Info, Mark, Span, TimelineData } from "../model/types";
import { Select, type Options } from "./Choice";
import {
  AXIS_LANE,
  drawChart,
  linesOf,
  MARK_LANE,
  sizeAxis,
  type Line,
  type Parts,
} from "./timelineDrawing";
import { Tooltip } from "./Tooltip";
import { pointIn, useCanvas, useSize } from "./useCanvas";

type Props = {
  info: Pick<Info, "start" | "end" | "peak" | "gaps">;
  data: TimelineData | undefined;
  parts: Parts;
  onParts: (parts: Parts) => void;
  /** The bytes of a selected row. */
  selection?: TimelineData;
  isSelectionPending?: boolean;
  view: Span;
  onView: (view: Span) => void;
  cursor?: number;
  onCursor?: (time: number) => void;
  range?: Span;
  onRange?: (range: Span) => void;
  /** Dragging marks a range even without Shift. */
  prefersRange?: boolean;
  /** A drag is about to change the cursor or the range. */
  onDragStart?: () => void;
  onMark?: (mark: Mark) => void;
  onFinding?: (time: number) => void;
  /** The names of the lines that are left out. */
  hidden?: readonly string[];
  onHidden?: (names: readonly string[]) => void;
  /** Controls, to go beside the legend. */
  children?: ComponentChildren;
};

type Drag = { kind: "cursor" | "range" | "pan"; anchor: number };

const REACH = 6;
const PARTS: Options<Parts> = [
  ["heap", "Heaps"],
  ["line", "Top sites"],
];

function Swatch({ line }: { line: Line }) {
  return <i class={`swatch ${line.style}`} style={{ color: `var(${line.color})` }} />;
}

function Readings({ lines, time }: { lines: readonly Line[]; time: number }) {
  return (
    <>
      {lines.map((line) => {
        const bytes = line.bytes[stepAt(line.data, time)] ?? null;
        return (
          bytes !== null && (
            <div class="reading">
              <Swatch line={line} />
              <span class="clipped">{line.name}</span>
              <span>{formatSize(bytes)}</span>
            </div>
          )
        );
      })}
    </>
  );
}

export function Timeline(props: Props) {
  const { info, data, selection, view, cursor, range, onView, onCursor, onRange } = props;
  const extent = { from: info.start, to: info.end };
  const plot = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(plot);
  const drag = useRef<Drag | undefined>(undefined);
  const { hidden = [] } = props;
  const [hover, setHover] = useState<{ at: MouseEvent; x: number; y: number }>();
  const all = useMemo(() => linesOf(data, selection, props.parts), [data, selection, props.parts]);
  const lines = useMemo(
    () => all.filter((line) => !hidden.includes(line.name)),
    [all, hidden.join()],
  );
  const chart = { view, lines, data, gaps: info.gaps, peak: info.peak };
  useCanvas(canvas, size, (pen) => drawChart(pen, chart, size), [view.from, view.to, lines, info]);

  const axis = sizeAxis(lines, size.height);
  const xOf = (time: number) => fractionOf(view, time) * size.width;
  const timeOf = (x: number) => timeAt(view, clamp(x / size.width, 0, 1));
  const isNear = (time: number, x: number) => Math.abs(xOf(time) - x) <= REACH;
  const markAt = (x: number, y: number) =>
    y < MARK_LANE ? data?.marks?.findLast((mark) => xOf(mark.time) - REACH <= x) : undefined;
  const findingAt = (x: number, y: number) =>
    Math.abs(size.height - AXIS_LANE - REACH - y) <= REACH
      ? data?.findings?.find((time) => isNear(time, x))
      : undefined;

  function dragFrom(x: number, y: number, event: MouseEvent): Drag {
    const anchor = timeOf(x);
    if (event.button === 1 || y > size.height - AXIS_LANE || !onCursor)
      return { kind: "pan", anchor };
    if (range && isNear(range.from, x)) return { kind: "range", anchor: range.to };
    if (range && isNear(range.to, x)) return { kind: "range", anchor: range.from };
    return { kind: onRange && (event.shiftKey || props.prefersRange) ? "range" : "cursor", anchor };
  }

  function dragTo({ kind, anchor }: Drag, x: number) {
    const time = timeOf(x);
    if (kind === "cursor") onCursor?.(time);
    else if (kind === "pan") onView(panned(view, anchor - timeAt(view, x / size.width), extent));
    else if (!isNear(anchor, x))
      onRange?.({ from: Math.min(anchor, time), to: Math.max(anchor, time) });
  }

  function onPointerDown(event: PointerEvent) {
    if (event.button > 1) return;
    const { x, y } = pointIn(event);
    const [mark, finding] = [markAt(x, y), findingAt(x, y)];
    if (mark && props.onMark) return props.onMark(mark);
    if (finding !== undefined && props.onFinding) return props.onFinding(finding);
    plot.current?.setPointerCapture(event.pointerId);
    drag.current = dragFrom(x, y, event);
    setHover(undefined);
    if (drag.current.kind !== "pan") props.onDragStart?.();
    dragTo(drag.current, x);
  }

  function onPointerMove(event: PointerEvent) {
    if (drag.current) dragTo(drag.current, pointIn(event).x);
    else setHover({ at: event, ...pointIn(event) });
  }

  function onWheel(event: WheelEvent) {
    event.preventDefault();
    const { deltaX, deltaY } = event;
    if (event.shiftKey || Math.abs(deltaX) > Math.abs(deltaY))
      onView(panned(view, ((deltaX || deltaY) / size.width) * lengthOf(view), extent));
    else
      onView(zoomed(view, timeOf(pointIn(event).x), 2 ** (clamp(deltaY, -150, 150) / 300), extent));
  }

  function onKeyDown(event: KeyboardEvent) {
    if (cursor === undefined || event.altKey) return;
    const target = { Home: extent.from, End: extent.to }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    onCursor?.(target);
  }

  const hoveredMark = hover && markAt(hover.x, hover.y);
  const hoversFinding = hover && findingAt(hover.x, hover.y) !== undefined;
  const pointer = !hover
    ? undefined
    : hoveredMark || hoversFinding
      ? "pointer"
      : { pan: "grab", range: "col-resize", cursor: "crosshair" }[
          dragFrom(hover.x, hover.y, hover.at).kind
        ];
  const toggle = (name: string) =>
    props.onHidden?.(
      hidden.includes(name) ? hidden.filter((it) => it !== name) : [...hidden, name],
    );
  return (
    <section class="timeline" aria-label="Timeline">
      <div class="timeline-bar">
        {props.children}
        <div class="legend" role="group" aria-label="Lines">
          {all.map((line) => (
            <button
              aria-pressed={!hidden.includes(line.name)}
              title={`Show or hide ${line.name}`}
              onClick={() => toggle(line.name)}
            >
              <Swatch line={line} />
              <span class="clipped">{line.name}</span>
            </button>
          ))}
          {props.isSelectionPending && !selection && (
            <span class="muted">Drawing the selection…</span>
          )}
          <Select
            label="Split the timeline into"
            value={props.parts}
            options={PARTS}
            onChange={props.onParts}
          />
        </div>
      </div>
      <div class="plot-row">
        <div class="size-axis muted" aria-hidden="true">
          {axis.sizes.map((bytes) => (
            <span style={{ top: `${axis.y(bytes)}px` }}>{formatRoundSize(bytes)}</span>
          ))}
        </div>
        <div
          class="plot"
          ref={plot}
          style={{ cursor: pointer }}
          tabIndex={0}
          {...(cursor === undefined
            ? { role: "img", "aria-label": "Bytes over time" }
            : {
                role: "slider",
                "aria-label": "Cursor",
                "aria-valuemin": extent.from,
                "aria-valuemax": extent.to,
                "aria-valuenow": cursor,
                "aria-valuetext": formatTime(cursor),
              })}
          onPointerDown={onPointerDown}
          onPointerMove={onPointerMove}
          onLostPointerCapture={() => (drag.current = undefined)}
          onPointerLeave={() => setHover(undefined)}
          onDblClick={() => onView(extent)}
          onWheel={onWheel}
          onKeyDown={onKeyDown}
        >
          <canvas ref={canvas} />
          {!data && <span class="plot-waiting muted">Drawing the timeline…</span>}
          {range && (
            <div
              class="range"
              style={{
                left: `${xOf(range.from)}px`,
                width: `${xOf(range.to) - xOf(range.from)}px`,
              }}
            />
          )}
          {cursor !== undefined && cursor >= view.from && cursor <= view.to && (
            <div
              class="cursor"
              style={{ translate: `${clamp(xOf(cursor), 1, size.width - 1)}px` }}
            />
          )}
        </div>
      </div>
      {hover && (
        <Tooltip at={hover.at}>
          {hoveredMark && <b>{hoveredMark.name}</b>}
          {hoversFinding && <b class="danger">A heap was misused here</b>}
          <div class="muted">{formatTime(hoveredMark?.time ?? timeOf(hover.x))}</div>
          <Readings lines={lines} time={hoveredMark?.time ?? timeOf(hover.x)} />
        </Tooltip>
      )}
    </section>
  );
}
