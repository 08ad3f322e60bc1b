// Blocks as rectangles: address downwards, and time to the right.
import { useMemo, useRef, useState } from "preact/hooks";
import { formatSize, shortName } from "../model/format";
import { addressAfter, distance, searchWindow, stackRanks } from "../model/maps";
import { clamp, fractionOf } from "../model/scale";
import type { Block, Span } from "../model/types";
import { themeColor } from "../theme";
import { Tooltip } from "./Tooltip";
import { pointIn, useCanvas, useSize, type Pen, type Point } from "./useCanvas";

type Props = {
  address: string;
  size: number;
  blocks: readonly Block[];
  view: Span;
  selected: Block | undefined;
  onSelect: (index: number) => void;
};

export type Rectangle = Point & { width: number; height: number };

export function rankColor(rank: number): string {
  return `--series-${Math.min(rank, 7)}`;
}

export function BlockTooltip({ at, block }: { at: MouseEvent; block: Block }) {
  return (
    <Tooltip at={at}>
      <code>{block.address}</code>: {formatSize(block.size)} in {block.heap}
      {block.allocated.stack.slice(0, 3).map((frame) => (
        <div class="clipped muted">{shortName(frame.function)}</div>
      ))}
    </Tooltip>
  );
}

/** The smallest rectangle at a point, since it may lie on larger ones; or -1. */
export function rectangleAt(rectangles: readonly Rectangle[], { x, y }: Point): number {
  const hits = rectangles.filter(
    (it) => x >= it.x - 1 && x <= it.x + it.width + 1 && y >= it.y - 1 && y <= it.y + it.height + 1,
  );
  const [smallest] = hits.sort((a, b) => a.width * a.height - b.width * b.height);
  return smallest ? rectangles.indexOf(smallest) : -1;
}

export function outline(pen: Pen, { x, y, width, height }: Rectangle): void {
  pen.strokeStyle = themeColor("--text");
  pen.lineWidth = 2;
  pen.strokeRect(x, y, width, height);
}

export function AddressChart({ address, size, blocks, view, selected, onSelect }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const area = useSize(frame);
  const [hover, setHover] = useState<{ at: MouseEvent; block: Block | undefined }>();
  const ranks = useMemo(() => stackRanks(blocks), [blocks]);
  const [low, high] = searchWindow(size, blocks);
  const yOf = (offset: number) => clamp((offset - low) / (high - low), 0, 1) * area.height;
  const xOf = (time: number) => clamp(fractionOf(view, time), 0, 1) * area.width;

  function place(block: Block): Rectangle {
    const offset = distance(address, block.address);
    const [x, y] = [xOf(block.allocated.time), yOf(offset)];
    const width = Math.max(2, xOf(block.freed?.time ?? Infinity) - x);
    return { x, y, width, height: Math.max(2, yOf(offset + block.size) - y) };
  }

  function draw(pen: Pen) {
    blocks.map(place).forEach(({ x, y, width, height }, i) => {
      pen.fillStyle = pen.strokeStyle = themeColor(rankColor(ranks[i] ?? 0));
      pen.globalAlpha = 0.35;
      pen.fillRect(x, y, width, height);
      pen.globalAlpha = 1;
      pen.strokeRect(x + 0.5, y + 0.5, width - 1, height - 1);
    });
    if (selected) outline(pen, place(selected));
    pen.fillStyle = themeColor("--text");
    for (const offset of size > 1 ? [0, size] : [0]) {
      for (let x = 0; x < area.width; x += 6) pen.fillRect(x, Math.round(yOf(offset)), 3, 1);
      pen.fillText(addressAfter(address, offset), 4, yOf(offset) + (offset ? 8 : -7));
    }
  }

  useCanvas(canvas, area, draw, [blocks, selected, view.from, view.to, address, size]);
  const indexAt = (event: MouseEvent) => rectangleAt(blocks.map(place), pointIn(event));
  return (
    <div class="drawing address-chart" ref={frame}>
      <canvas
        ref={canvas}
        role="img"
        aria-label="The listed blocks, as address against time"
        onMouseMove={(at) => setHover({ at, block: blocks[indexAt(at)] })}
        onMouseLeave={() => setHover(undefined)}
        onClick={(event) => indexAt(event) >= 0 && onSelect(indexAt(event))}
      />
      {hover?.block && <BlockTooltip at={hover.at} block={hover.block} />}
    </div>
  );
}
