// An element's size, and a canvas that is redrawn with its size, its data and the theme.
import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { isDark } from "../theme";

export type Size = { width: number; height: number };
export type Point = { x: number; y: number };
export type Pen = CanvasRenderingContext2D;

export const DOUBLE_CLICK_MS = 280;

export function useSize(ref: RefObject<HTMLElement | null>): Size {
  const [size, setSize] = useState<Size>({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const measure = () => {
      const { clientWidth: width, clientHeight: height } = element;
      setSize((old) => (old.width === width && old.height === height ? old : { width, height }));
    };
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, [ref]);
  return size;
}

// Asking for it makes the browser work out all styles.
let font: string | undefined;

/** `draw` gets a clear canvas in CSS pixels. It runs before the browser paints, so no flicker. */
export function useCanvas(
  ref: RefObject<HTMLCanvasElement | null>,
  { width, height }: Size,
  draw: (pen: Pen) => void,
  inputs: readonly unknown[],
): void {
  const ratio = devicePixelRatio;
  useLayoutEffect(() => {
    const canvas = ref.current;
    const pen = canvas?.getContext("2d");
    if (!canvas || !pen || !width || !height) return;
    const [across, down] = [Math.round(width * ratio), Math.round(height * ratio)];
    if (canvas.width !== across || canvas.height !== down || !canvas.style.width) {
      Object.assign(canvas, { width: across, height: down });
      Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    }
    pen.reset();
    pen.scale(ratio, ratio);
    pen.font = font ??= `11px ${getComputedStyle(canvas).fontFamily}`;
    pen.textBaseline = "middle";
    draw(pen);
  }, [width, height, ratio, isDark.value, ...inputs]);
}

/** Where a mouse event is, within the element that handles it. */
export function pointIn(event: MouseEvent): Point {
  const { left, top } = (event.currentTarget as Element).getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** The text, or as much of its start as fits with an ellipsis. */
export function fitText(pen: Pen, text: string, room: number): string {
  const width = pen.measureText(text).width;
  if (width <= room) return text;
  const kept = Math.floor((text.length * room) / width) - 2;
  return kept > 1 ? `${text.slice(0, kept)}…` : "";
}
