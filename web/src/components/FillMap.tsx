// How full each cell of a heap's range is.
import { useRef, useState } from "preact/hooks";
import { formatShare, formatSize } from "../model/format";
import { addressAfter, gridFor } from "../model/maps";
import { clamp } from "../model/scale";
import type { HeapRange } from "../model/types";
import { themeColor } from "../theme";
import { outline } from "./AddressChart";
import { Tooltip } from "./Tooltip";
import { pointIn, useCanvas, useSize, type Pen } from "./useCanvas";

type Props = {
  range: HeapRange;
  cellSize: number;
  /** Cells to light up; the others then fade. */
  lit: readonly number[] | undefined;
  /** -1 for none. */
  selected: number;
  onSelect: (cell: number) => void;
};

const LABEL_WIDTH = 108;
// Anything in use must differ from nothing: a nearly empty cell is just what is looked for.
const FAINTEST = 0.24;

export function FillMap({ range, cellSize, lit, selected, onSelect }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const area = useSize(frame);
  const [hover, setHover] = useState<{ at: MouseEvent; cell: number }>();
  const { cells } = range;
  const { columns, cellWidth, cellHeight } = gridFor(
    cells.length,
    area.width - LABEL_WIDTH - 2,
    area.height - 2,
  );
  const sizeOf = (cell: number) => Math.min(cellSize, range.size - cell * cellSize);
  const addressOf = (cell: number) => addressAfter(range.address, cell * cellSize);
  const describe = (cell: number) =>
    `${formatSize(cells[cell] ?? 0)} used, ${formatShare(cells[cell] ?? 0, sizeOf(cell))}`;

  function place(cell: number) {
    const [column, row] = [cell % columns, Math.floor(cell / columns)];
    const [x, y] = [Math.round(column * cellWidth), Math.round(row * cellHeight)];
    const gap = cellHeight > 4 ? 1 : 0;
    const width = Math.round((column + 1) * cellWidth) - x - gap;
    return {
      x: x + LABEL_WIDTH,
      y: y + 1,
      width,
      height: Math.round((row + 1) * cellHeight) - y - gap,
    };
  }

  function draw(pen: Pen) {
    const isLit = new Set(lit);
    cells.forEach((used, cell) => {
      const { x, y, width, height } = place(cell);
      const strength = FAINTEST + ((1 - FAINTEST) * used) / sizeOf(cell);
      pen.fillStyle = themeColor(isLit.has(cell) ? "--series-4" : used ? "--series-0" : "--panel");
      pen.globalAlpha = !used || isLit.has(cell) ? 1 : lit ? 0.1 + strength * 0.3 : strength;
      pen.fillRect(x, y, width, height);
    });
    pen.globalAlpha = 1;
    pen.fillStyle = themeColor("--muted");
    const rowsPerLabel = 2 ** Math.max(0, Math.ceil(Math.log2(24 / cellHeight)));
    for (let cell = 0; cell < cells.length; cell += columns * rowsPerLabel)
      pen.fillText(
        addressOf(cell),
        0,
        place(cell).y + clamp(cellHeight / 2, 6, 13),
        LABEL_WIDTH - 8,
      );
    if (selected >= 0) outline(pen, place(selected));
  }

  useCanvas(canvas, area, draw, [range, lit, selected]);

  function cellAt(event: MouseEvent): number {
    const { x, y } = pointIn(event);
    const column = Math.floor((x - LABEL_WIDTH) / cellWidth);
    const cell = Math.floor((y - 1) / cellHeight) * columns + column;
    return column >= 0 && column < columns && cell >= 0 && cell < cells.length ? cell : -1;
  }

  function onKeyDown(event: KeyboardEvent) {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    onSelect(selected < 0 ? (lit?.[0] ?? 0) : clamp(selected + step, 0, cells.length - 1));
  }

  return (
    <div
      class="drawing"
      ref={frame}
      tabIndex={0}
      role="slider"
      aria-label="Map"
      aria-valuemin={0}
      aria-valuemax={cells.length - 1}
      aria-valuenow={Math.max(selected, 0)}
      aria-valuetext={selected < 0 ? "No cell" : `${addressOf(selected)}: ${describe(selected)}`}
      onKeyDown={onKeyDown}
    >
      <canvas
        ref={canvas}
        onMouseMove={(at) => setHover({ at, cell: cellAt(at) })}
        onMouseLeave={() => setHover(undefined)}
        onClick={(event) => cellAt(event) >= 0 && onSelect(cellAt(event))}
      />
      {hover && hover.cell >= 0 && (
        <Tooltip at={hover.at}>
          <code>{addressOf(hover.cell)}</code>
          <div>{describe(hover.cell)}</div>
        </Tooltip>
      )}
    </div>
  );
}
