// Paints the timeline's chart. What moves with the pointer is laid over it as elements.
import { formatRoundSize, formatSize } from "../model/format";
import { fractionOf, sizeTicks, timeTicks } from "../model/scale";
import type { Info, Span, TimelineData } from "../model/types";
import { themeColor } from "../theme";
import { fitText, type Pen, type Size } from "./useCanvas";

export const MARK_LANE = 17;
export const AXIS_LANE = 17;

// The two that are left are the total's and the selection's.
const HEAP_COLORS = [0, 1, 2, 3, 5, 6];

export type Line = {
  name: string;
  /** A variable of the theme. */
  color: string;
  style: "area" | "line" | "dashed" | "strong";
  data: TimelineData;
  bytes: readonly (number | null)[];
};

export type Chart = {
  view: Span;
  lines: readonly Line[];
  data: TimelineData | undefined;
  gaps: Info["gaps"];
  peak: { bytes: number; time: number } | undefined;
};

/** The total and each heap, resident memory, and the selected row. */
export function linesOf(
  data: TimelineData | undefined,
  selection: TimelineData | undefined,
): Line[] {
  const lines: Line[] = [];
  const [total, ...heaps] = data?.series ?? [];
  if (data && total) {
    const name = heaps.length === 1 && heaps[0] ? heaps[0].name : "Total";
    const color = heaps.length > 1 ? "--series-7" : "--series-0";
    lines.push({ name, color, style: "area", data, bytes: total.bytes });
    if (heaps.length > 1)
      heaps.forEach((heap, i) =>
        lines.push({
          ...heap,
          color: `--series-${HEAP_COLORS[i % HEAP_COLORS.length]}`,
          style: "line",
          data,
        }),
      );
    if (data.resident?.some((bytes) => bytes !== null))
      lines.push({ name: "RSS", color: "--muted", style: "dashed", data, bytes: data.resident });
  }
  const own = selection?.series[0];
  if (own)
    lines.push({
      name: "Selected",
      color: "--series-4",
      style: "strong",
      data: selection,
      bytes: own.bytes,
    });
  return lines;
}

type Place = { x: (time: number) => number; y: (bytes: number) => number; bottom: number };

function drawLine(pen: Pen, { data, bytes, color, style }: Line, view: Span, place: Place) {
  const first = bytes.findIndex((value) => value !== null);
  if (first < 0) return;
  const edge = (step: number) => place.x(data.times[step] ?? data.end ?? view.to);
  const path = new Path2D();
  for (let step = first; step < bytes.length; step++) {
    const y = place.y(bytes[step] ?? 0);
    path.lineTo(edge(step), y);
    path.lineTo(edge(step + 1), y);
  }
  pen.save();
  pen.fillStyle = pen.strokeStyle = themeColor(color);
  pen.lineWidth = style === "strong" ? 2 : 1.25;
  pen.lineJoin = "round";
  if (style === "dashed") pen.setLineDash([4, 3]);
  pen.stroke(path);
  if (style === "area" || style === "strong") {
    path.lineTo(edge(bytes.length), place.bottom);
    path.lineTo(edge(first), place.bottom);
    pen.globalAlpha = style === "area" ? 0.2 : 0.3;
    pen.fill(path);
  }
  pen.restore();
}

function drawMarks(pen: Pen, { data }: Chart, place: Place, width: number) {
  const marks = data?.marks ?? [];
  marks.forEach((mark, i) => {
    const x = Math.round(place.x(mark.time));
    const next = marks[i + 1];
    pen.fillStyle = themeColor("--muted");
    pen.globalAlpha = 0.25;
    if (marks.length < width / 8) pen.fillRect(x, MARK_LANE, 1, place.bottom - MARK_LANE);
    pen.globalAlpha = 1;
    pen.fillRect(x, 3, 1, MARK_LANE - 3);
    const room = (next ? place.x(next.time) : width) - x - 8;
    if (room > 24) pen.fillText(fitText(pen, mark.name, room), x + 4, MARK_LANE / 2 + 1);
  });
}

function drawHaloed(pen: Pen, text: string, x: number, y: number) {
  pen.strokeStyle = themeColor("--bg");
  pen.lineWidth = 3;
  pen.lineJoin = "round";
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}

function drawSymbols(pen: Pen, { data, peak, gaps }: Chart, place: Place, width: number) {
  pen.fillStyle = themeColor("--danger");
  for (const gap of gaps) {
    const [left, gapWidth] = [place.x(gap.from), Math.max(2, place.x(gap.to) - place.x(gap.from))];
    pen.globalAlpha = 0.18;
    pen.fillRect(left, MARK_LANE, gapWidth, place.bottom - MARK_LANE);
    pen.globalAlpha = 1;
    if (gapWidth > 70)
      pen.fillText(gap.paused ? "paused" : "events lost", Math.max(left, 0) + 4, MARK_LANE + 9);
  }
  for (const time of data?.findings ?? [])
    pen.fill(new Path2D(`M${place.x(time)} ${place.bottom - 10}l6 10h-12z`));
  if (!peak?.bytes) return;
  const [x, y] = [place.x(peak.time), Math.max(place.y(peak.bytes), MARK_LANE)];
  pen.fillStyle = themeColor("--text");
  pen.fill(new Path2D(`M${x} ${y - 4}l4 4l-4 4l-4 -4z`));
  if (x >= 0 && x <= width) drawHaloed(pen, "peak", x > width - 40 ? x - 32 : x + 7, y + 7);
}

function highest(line: Line): number {
  return line.bytes.reduce<number>((most, bytes) => Math.max(most, bytes ?? 0), 0);
}

// A selection that would lie flat on the axis gets a scale of its own, which is written beside it.
function drawSelection(pen: Pen, line: Line, view: Span, place: Place, width: number) {
  const most = highest(line);
  const height = (place.bottom - MARK_LANE) / 2;
  if (!most || place.bottom - place.y(most) > height / 3) return drawLine(pen, line, view, place);
  drawLine(pen, line, view, { ...place, y: (bytes) => place.bottom - (bytes / most) * height });
  const text = `magnified: up to ${formatSize(most)}`;
  pen.fillStyle = themeColor(line.color);
  drawHaloed(pen, text, width - pen.measureText(text).width - 4, place.bottom - height - 9);
}

export function drawChart(pen: Pen, chart: Chart, { width, height }: Size): void {
  const { view, lines } = chart;
  const most = Math.max(16, ...lines.map(highest));
  const top = most * 1.08;
  const bottom = height - AXIS_LANE;
  const place: Place = {
    x: (time) => fractionOf(view, time) * width,
    y: (bytes) => bottom - (bytes / top) * (bottom - MARK_LANE),
    bottom,
  };
  const sizes = lines.length ? sizeTicks(most, (bottom - MARK_LANE) / 17) : [];
  pen.fillStyle = themeColor("--hover");
  for (const bytes of sizes) pen.fillRect(0, Math.round(place.y(bytes)), width, 1);
  for (const line of lines)
    (line.style === "strong" ? drawSelection : drawLine)(pen, line, view, place, width);
  pen.fillStyle = themeColor("--line");
  pen.fillRect(0, bottom, width, 1);
  pen.fillStyle = themeColor("--muted");
  for (const bytes of sizes) drawHaloed(pen, formatRoundSize(bytes), 4, place.y(bytes) + 1);
  for (const { time, label } of timeTicks(view, width / 90)) {
    const x = Math.round(place.x(time));
    pen.fillRect(x, bottom, 1, 5);
    if (x + 4 + pen.measureText(label).width < width) pen.fillText(label, x + 4, bottom + 10);
  }
  drawMarks(pen, chart, place, width);
  drawSymbols(pen, chart, place, width);
}
