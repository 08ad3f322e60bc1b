// Paints the timeline's chart. What moves with the pointer is laid over it as elements.
import { formatSize, siteName } from "../model/format";
import { fractionOf, sizeTicks, timeTicks, magnifiedTo } from "../model/scale";
import { stack } from "../model/stacking";
import type { Info, Span, TimelineData } from "../model/types";
import { themeColor } from "../theme";
import { fitText, type Pen, type Size } from "./useCanvas";

export const MARK_LANE = 17;
export const AXIS_LANE = 17;

// The two that are left are the total's and the selection's.
const PART_COLORS = [0, 1, 2, 3, 5, 6];

export type Line = {
  name: string;
  /** A variable of the theme. */
  color: string;
  style: "area" | "line" | "dashed" | "strong" | "band";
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

/** What the series after the total are. */
export type Parts = "heap" | "line";

/** The total and its parts, resident memory, and the selected row. */
export function linesOf(
  data: TimelineData | undefined,
  selection: TimelineData | undefined,
  parts: Parts,
): Line[] {
  const lines: Line[] = [];
  const [total, ...others] = data?.series ?? [];
  if (data && total) {
    const onlyHeap = parts === "heap" && others.length === 1 ? others[0] : undefined;
    const color = onlyHeap ? "--series-0" : "--series-7";
    lines.push({ name: onlyHeap?.name ?? "Total", color, style: "area", data, bytes: total.bytes });
    if (!onlyHeap)
      others.forEach(({ name, bytes }, i) =>
        lines.push({
          name: parts === "line" ? siteName(name) : name,
          color: `--series-${PART_COLORS[i % PART_COLORS.length]}`,
          style: parts === "line" ? "band" : "line",
          data,
          bytes,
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
  if (style !== "band") pen.stroke(path);
  if (style === "area" || style === "strong" || style === "band") {
    path.lineTo(edge(bytes.length), place.bottom);
    path.lineTo(edge(first), place.bottom);
    pen.globalAlpha = { area: 0.2, strong: 0.3, band: 1 }[style];
    pen.fill(path);
  }
  pen.restore();
}

// Each is filled from the axis, so the highest goes first.
function drawBands(pen: Pen, { lines, data, view }: Chart, place: Place) {
  const bands = lines.filter((line) => line.style === "band");
  const tops = stack(
    bands.map((band) => band.bytes),
    data?.series[0]?.bytes ?? [],
  );
  for (const [i, band] of [...bands.entries()].reverse())
    drawLine(pen, { ...band, bytes: tops[i] ?? [] }, view, place);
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

/** On a plate of its own, so that no line runs through it. */
function drawLabel(pen: Pen, text: string, x: number, y: number) {
  const color = pen.fillStyle;
  pen.fillStyle = themeColor("--bg");
  pen.fillRect(x - 2, y - 7, pen.measureText(text).width + 4, 14);
  pen.fillStyle = color;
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
  if (x >= 0 && x <= width) drawLabel(pen, "peak", x > width - 40 ? x - 32 : x + 7, y + 7);
}

function highest(line: Line): number {
  return line.bytes.reduce<number>((most, bytes) => Math.max(most, bytes ?? 0), 0);
}

// A selection that would lie flat on the axis gets a scale of its own, which is written beside it.
function drawSelection(pen: Pen, line: Line, { view, lines }: Chart, place: Place, width: number) {
  const most = highest(line);
  const heaps = lines.filter((other) => other !== line && other.style !== "dashed");
  const shownAs = magnifiedTo(most, Math.max(0, ...heaps.map(highest)));
  if (shownAs === undefined) return drawLine(pen, line, view, place);
  const height = place.bottom - place.y(shownAs);
  drawLine(pen, line, view, { ...place, y: (bytes) => place.bottom - (bytes / most) * height });
  const text = `magnified: up to ${formatSize(most)}`;
  pen.fillStyle = themeColor(line.color);
  drawLabel(pen, text, width - pen.measureText(text).width - 4, place.bottom - height - 9);
}

/** Where sizes lie, and those that get a label. The labels stand beside the chart. */
export function sizeAxis(lines: readonly Line[], height: number) {
  const most = Math.max(16, ...lines.map(highest));
  const bottom = height - AXIS_LANE;
  return {
    y: (bytes: number) => bottom - (bytes / (most * 1.08)) * (bottom - MARK_LANE),
    sizes: lines.length && height ? sizeTicks(most, (bottom - MARK_LANE) / 17) : [],
  };
}

export function drawChart(pen: Pen, chart: Chart, { width, height }: Size): void {
  const { view, lines } = chart;
  const { y, sizes } = sizeAxis(lines, height);
  const bottom = height - AXIS_LANE;
  const place: Place = { x: (time) => fractionOf(view, time) * width, y, bottom };
  pen.fillStyle = themeColor("--hover");
  for (const bytes of sizes) pen.fillRect(0, Math.round(place.y(bytes)), width, 1);
  for (const line of lines) if (line.style === "area") drawLine(pen, line, view, place);
  drawBands(pen, chart, place);
  for (const line of lines) {
    if (line.style === "strong") drawSelection(pen, line, chart, place, width);
    else if (line.style === "line" || line.style === "dashed") drawLine(pen, line, view, place);
  }
  pen.fillStyle = themeColor("--line");
  pen.fillRect(0, bottom, width, 1);
  pen.fillStyle = themeColor("--muted");
  for (const { time, label } of timeTicks(view, width / 90)) {
    const x = Math.round(place.x(time));
    pen.fillRect(x, bottom, 1, 5);
    if (x + 4 + pen.measureText(label).width < width) pen.fillText(label, x + 4, bottom + 10);
  }
  drawMarks(pen, chart, place, width);
  drawSymbols(pen, chart, place, width);
}
