// The blocks of one cell of a map, side by side as they lie.
import { useMemo, useRef, useState } from "preact/hooks";
import { formatDuration, shortName } from "../model/format";
import { distance, distinctNames, stackRanks } from "../model/maps";
import { clamp } from "../model/scale";
import type { Block, Cell } from "../model/types";
import { themeColor } from "../theme";
import { BlockTooltip, outline, rankColor, rectangleAt } from "./AddressChart";
import { pointIn, useCanvas, useSize, type Pen } from "./useCanvas";

export type Coloring = "stack" | "age";

type Props = {
  cell: Cell;
  coloring: Coloring;
  /** -1 for none. */
  selected: number;
  onSelect: (index: number) => void;
};

const KEYS = 4;

function Key({ color, text, strength = 1 }: { color: string; text: string; strength?: number }) {
  return (
    <span class="key" title={text}>
      <i style={{ background: `var(${color})`, opacity: strength }} />
      <span class="clipped">{text}</span>
    </span>
  );
}

export function CellStrip({ cell, coloring, selected, onSelect }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const area = useSize(frame);
  const [hover, setHover] = useState<{ at: MouseEvent; block: Block | undefined }>();
  const { blocks } = cell;
  const ranks = useMemo(() => stackRanks(blocks), [blocks]);
  const ages = blocks.map((block) => block.age ?? 0);
  const [youngest, oldest] = [Math.min(...ages), Math.max(...ages)];
  const strengthOf = (age: number) =>
    oldest > youngest ? 0.2 + (0.8 * (age - youngest)) / (oldest - youngest) : 1;
  const xOf = (offset: number) => clamp(offset / cell.size, 0, 1) * area.width;
  const places = blocks.map((block) => {
    const offset = distance(cell.address, block.address);
    const width = xOf(offset + block.size) - xOf(offset);
    return {
      x: xOf(offset),
      y: 2,
      width: Math.max(2, width > 4 ? width - 1 : width),
      height: area.height - 4,
    };
  });

  function draw(pen: Pen) {
    places.forEach(({ x, y, width, height }, i) => {
      pen.fillStyle = themeColor(coloring === "age" ? "--series-3" : rankColor(ranks[i] ?? 0));
      pen.globalAlpha = coloring === "age" ? strengthOf(ages[i] ?? 0) : 1;
      pen.fillRect(x, y, width, height);
    });
    pen.globalAlpha = 1;
    if (places[selected]) outline(pen, places[selected]);
  }

  useCanvas(canvas, area, draw, [cell, coloring, selected]);

  function onKeyDown(event: KeyboardEvent) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    onSelect(clamp(selected + step, 0, blocks.length - 1));
  }

  const stacks = Array.from({ length: KEYS }, (_, rank) => blocks[ranks.indexOf(rank)]).flatMap(
    (block) => (block ? [block.allocated.stack.map((frame) => frame.function)] : []),
  );
  const stackKeys = distinctNames(stacks).map((name, rank) => (
    <Key color={rankColor(rank)} text={shortName(name)} />
  ));
  const ageKeys = [...new Set([youngest, oldest])].map((age) => (
    <Key color="--series-3" strength={strengthOf(age)} text={`${formatDuration(age)} old`} />
  ));
  return (
    <>
      <div
        class="drawing cell-strip"
        ref={frame}
        tabIndex={0}
        role="slider"
        aria-label="Blocks of the cell"
        aria-valuemin={0}
        aria-valuemax={blocks.length - 1}
        aria-valuenow={Math.max(selected, 0)}
        aria-valuetext={blocks[selected]?.address ?? "No block"}
        onKeyDown={onKeyDown}
      >
        <canvas
          ref={canvas}
          onMouseMove={(at) => setHover({ at, block: blocks[rectangleAt(places, pointIn(at))] })}
          onMouseLeave={() => setHover(undefined)}
          onClick={(event) => onSelect(rectangleAt(places, pointIn(event)))}
        />
        {hover?.block && <BlockTooltip at={hover.at} block={hover.block} />}
      </div>
      <div class="keys">{blocks.length > 0 && (coloring === "age" ? ageKeys : stackKeys)}</div>
    </>
  );
}
