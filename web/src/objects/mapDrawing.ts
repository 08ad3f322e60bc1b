// Paints the rows of the heap map that are in view.
import type { Pen } from "../components/useCanvas";
import { themeColor } from "../theme";
import { addressOf, indicesInRows, placeOfObject, rowOf, runsOf } from "./mapGrid";
import type { Grid, GridRange, Place } from "./mapGrid";
import type { GcTable, Total } from "./source";

export const GUTTER = 118;
export const MARGIN = 6;
const LEAST_LETTERED = 9;
const LEAST_LABEL_SPACING = 11;

// By letter. A container and its storage share a colour; the rest get the last.
const FAMILIES = ["Dm", "Aa", "Ss", "IPp", "LlTEe", "Qq", "BCcGMy"];
const STORAGE_LETTERS = "masleq";

export type Shade = { variable: string; opacity: number };

/** `rank` is the type's place among all, largest first. */
export function shadeOf({ letter }: Total, rank: number): Shade {
  const family = letter ? FAMILIES.findIndex((letters) => letters.includes(letter)) : rank;
  const series = family < 0 ? FAMILIES.length : Math.min(family, FAMILIES.length);
  const isStorage = letter !== undefined && STORAGE_LETTERS.includes(letter);
  return { variable: `--series-${series}`, opacity: isStorage ? 0.42 : 1 };
}

export type MapPicture = {
  grid: Grid;
  types: readonly Total[];
  gc: GcTable | undefined;
  selected: Place | undefined;
  cellPixels: number;
  scrollTop: number;
  height: number;
};

export function drawMap(pen: Pen, picture: MapPicture): void {
  const { grid, types, gc, selected, cellPixels: cell, scrollTop } = picture;
  const fromRow = Math.max(0, Math.floor((scrollTop - MARGIN) / cell));
  const toRow = Math.ceil((scrollTop + picture.height) / cell);
  const gap = cell >= LEAST_LETTERED ? 1 : 0;
  const top = (row: number) => MARGIN + row * cell - scrollTop;

  function fill(place: Place, variable: string, opacity = 1, endGap = gap) {
    pen.fillStyle = themeColor(variable);
    pen.globalAlpha = opacity;
    for (const { row, column, length } of runsOf(grid, place, fromRow, toRow))
      pen.fillRect(GUTTER + column * cell, top(row), length * cell - endGap, cell - gap);
    pen.globalAlpha = 1;
  }

  function drawGround(range: GridRange) {
    fill({ range, offset: 0, size: range.size }, gc ? "--line" : "--panel");
    if (!gc) return;
    const shift = Number(BigInt(gc.address) - range.start);
    // The table covers every area of a split heap, so only some of its runs are in this range.
    const offsets = gc.free_offsets.map((offset) => offset + shift);
    const [from, to] = indicesInRows(grid, range, offsets, fromRow - 1, toRow + 1);
    for (let i = from; i < to; i++) {
      const offset = offsets[i] ?? 0;
      if (offset >= range.size || offset + (gc.free_sizes[i] ?? 0) <= 0) continue;
      fill({ range, offset, size: gc.free_sizes[i] ?? 0 }, "--bg", 1, 0);
    }
  }

  function drawObject(range: GridRange, index: number) {
    const place = placeOfObject(range, index);
    const rank = range.types[index] ?? 0;
    const type = types[rank];
    if (!type) return;
    const { variable, opacity } = shadeOf(type, rank);
    fill(place, "--bg", 1, 0);
    fill(place, variable, opacity);
    if (!gap || !type.letter) return;
    const column = Math.floor(place.offset / grid.cellSize) % grid.columns;
    const middle = (cell - gap) / 2;
    pen.fillStyle = themeColor(opacity < 1 ? "--text" : "--on-accent");
    pen.fillText(
      type.letter,
      GUTTER + column * cell + middle,
      top(rowOf(grid, place)) + middle + 1,
    );
  }

  function drawAddresses(range: GridRange) {
    const every = 2 ** Math.ceil(Math.log2(Math.max(1, LEAST_LABEL_SPACING / cell)));
    const first = Math.floor(Math.max(0, fromRow - range.firstRow) / every) * every;
    pen.fillStyle = themeColor("--muted");
    for (let row = first; row < Math.min(range.rows, toRow - range.firstRow); row += every) {
      const address = addressOf({ range, offset: row * grid.columns * grid.cellSize, size: 0 });
      pen.fillText(address, GUTTER - 8, top(range.firstRow + row) + Math.max(cell, 8) / 2);
    }
  }

  pen.font = pen.font.replace(/^\d+px/, `${Math.max(9, Math.min(11, cell - 2))}px`);
  for (const range of grid.ranges) {
    if (range.firstRow >= toRow || range.firstRow + range.rows <= fromRow) continue;
    drawGround(range);
    pen.textAlign = "center";
    const [from, to] = indicesInRows(grid, range, range.offsets, fromRow, toRow);
    for (let index = from; index < to; index++) drawObject(range, index);
    pen.textAlign = "right";
    drawAddresses(range);
  }
  if (!selected) return;
  pen.strokeStyle = themeColor("--text");
  pen.lineWidth = 2;
  for (const { row, column, length } of runsOf(grid, selected, fromRow, toRow))
    pen.strokeRect(
      GUTTER + column * cell - 1,
      top(row) - 1,
      length * cell - gap + 2,
      cell - gap + 2,
    );
}
