// The arithmetic of axes: ticks, zooming and panning.
import type { Span, TimelineData } from "./types";

const NARROWEST_SECONDS = 1e-5;

export function clamp(value: number, low: number, high: number): number {
  return Math.max(low, Math.min(high, value));
}

export function lengthOf(span: Span): number {
  return span.to - span.from;
}

/** From 0 at the span's start to 1 at its end. */
export function fractionOf(span: Span, time: number): number {
  return (time - span.from) / (lengthOf(span) || 1);
}

export function timeAt(span: Span, fraction: number): number {
  return span.from + fraction * lengthOf(span);
}

/** A span of that length, moved as little as will keep it inside the extent. */
export function fitted(from: number, length: number, extent: Span): Span {
  if (length >= lengthOf(extent)) return extent;
  from = clamp(from, extent.from, extent.to - length);
  return { from, to: Math.min(from + length, extent.to) };
}

/** `around` stays where it is on the screen. A factor under 1 zooms in. */
export function zoomed(view: Span, around: number, factor: number, extent: Span): Span {
  const length = Math.max(lengthOf(view) * factor, NARROWEST_SECONDS);
  return fitted(around - fractionOf(view, around) * length, length, extent);
}

export function panned(view: Span, seconds: number, extent: Span): Span {
  return fitted(view.from + seconds, lengthOf(view), extent);
}

export type Tick = { time: number; label: string };

export function timeTicks(view: Span, most: number): Tick[] {
  const rough = Math.max(lengthOf(view), NARROWEST_SECONDS) / Math.max(most, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const [scale, unit] = view.to < 1 ? [1e3, "ms"] : [1, "s"];
  const digits = Math.max(0, Math.ceil(-Math.log10(step * scale) - 1e-9));
  const ticks = [];
  for (let n = Math.ceil(view.from / step); n * step <= view.to; n++)
    ticks.push({ time: n * step, label: `${(n * step * scale).toFixed(digits)} ${unit}` });
  return ticks;
}

/** Multiples of a power of two, up to `top`. */
export function sizeTicks(top: number, most: number): number[] {
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(top / most)));
  return Array.from({ length: Math.floor(top / step) }, (_, n) => (n + 1) * step);
}

/** The step of a timeline that holds the time, or -1. */
export function stepAt({ times, end = Infinity }: TimelineData, time: number): number {
  return time > end ? -1 : times.findLastIndex((start) => start <= time);
}

/** The size at which to draw a selection that is too small to see. It stays well below the total. */
export function magnifiedTo(selectedBytes: number, totalBytes: number): number | undefined {
  return selectedBytes > 0 && selectedBytes < totalBytes / 10 ? totalBytes / 2 : undefined;
}
