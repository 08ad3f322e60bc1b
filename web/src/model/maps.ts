// The arithmetic of address maps. Addresses may not fit a number; distances between them do.
import { formatAddress } from "./format";
import type { Block, HeapRange } from "./types";

const WANTED_CELLS = 2048;
const MOST_CELLS_IN_ALL = 32768;
const SMALLEST_CELL = 16;
const LARGEST_SQUARE = 26;

export function distance(from: string, to: string): number {
  return Number(BigInt(to) - BigInt(from));
}

export function addressAfter(address: string, bytes: number): string {
  return formatAddress(BigInt(address) + BigInt(Math.round(bytes)));
}

type Extent = { address: string; size: number };

export function holds(extent: Extent, address: string): boolean {
  const offset = distance(extent.address, address);
  return offset >= 0 && offset < extent.size;
}

/** The largest range that overlaps `near`, or else the largest. Ranges grow and shrink. */
export function chooseRange(ranges: readonly HeapRange[], near?: Extent): HeapRange | undefined {
  const bySize = [...ranges].sort((a, b) => b.size - a.size);
  const overlaps = (range: Extent) =>
    near && (holds(range, near.address) || holds(near, range.address));
  return bySize.find(overlaps) ?? bySize[0];
}

/** A power of two that suits the shown range, and keeps the reply about all of them small. */
export function cellSizeFor(shown: HeapRange | undefined, all: readonly HeapRange[]): number {
  const total = all.reduce((sum, range) => sum + range.size, 0);
  const least = Math.max(
    SMALLEST_CELL,
    (shown?.size ?? 0) / WANTED_CELLS,
    total / MOST_CELLS_IN_ALL,
  );
  return 2 ** Math.ceil(Math.log2(least));
}

export type Grid = { columns: number; cellWidth: number; cellHeight: number };

/** Rows of a power of two of cells, so that each starts at a round offset. */
export function gridFor(cells: number, width: number, height: number): Grid {
  const grids = [16, 32, 64, 128, 256, 512].map((columns) => ({
    columns,
    cellWidth: width / columns,
    cellHeight: Math.min(LARGEST_SQUARE, width / columns, height / Math.ceil(cells / columns)),
  }));
  const skew = (grid: Grid) => grid.cellWidth / grid.cellHeight;
  const fits = grids.find((grid) => skew(grid) < 1.8);
  return fits ?? grids.reduce((best, grid) => (skew(grid) < skew(best) ? grid : best));
}

/** What to draw of a search, as offsets from its address: the range, and a typical block more. */
export function searchWindow(size: number, blocks: readonly Block[]): [number, number] {
  const sizes = blocks.map((block) => block.size).sort((a, b) => a - b);
  const margin = Math.max(
    size / 5,
    Math.min(sizes[sizes.length >> 1] ?? 0, Math.max(size, 4096)),
    8,
  );
  return [-Math.ceil(margin), size + Math.ceil(margin)];
}

/** Ranks the blocks' allocation stacks by their bytes. Gives each block its stack's rank. */
export function stackRanks(blocks: readonly Block[]): number[] {
  const keys = blocks.map((block) =>
    block.allocated.stack.map((frame) => `${frame.function}:${frame.line}`).join("\n"),
  );
  const bytes = new Map<string, number>();
  keys.forEach((key, i) => bytes.set(key, (bytes.get(key) ?? 0) + (blocks[i]?.size ?? 0)));
  const ranked = [...bytes].sort((a, b) => b[1] - a[1]).map(([key]) => key);
  return keys.map((key) => ranked.indexOf(key));
}

/** For each stack, innermost first, the first function that tells it from the others. */
export function distinctNames(stacks: readonly (readonly string[])[]): string[] {
  return stacks.map((stack) => {
    const others = stacks.filter((other) => other !== stack);
    const isOwn = (name: string, depth: number) => others.every((other) => other[depth] !== name);
    return stack.find(isOwn) ?? stack[0] ?? "(no stack)";
  });
}

const SIZE = /^(0x[\da-f]+|[\d.]+)\s*([kmgtp]?)i?b?$/i;

/** A SIZE that the server has taken, or 1. */
export function parseSize(text: string): number {
  const [, number = "1", unit = ""] = SIZE.exec(text.replace(/[_,]/g, "")) ?? [];
  return Number(number) * 1024 ** (unit ? "kmgtp".indexOf(unit.toLowerCase()) + 1 : 0);
}

/** An ADDRESS as answers write it, or undefined if it is none. */
export function parseAddress(text: string): string | undefined {
  const digits = /^(?:0x)?([\da-f]{1,16})$/i.exec(text.replace(/[\s_`']/g, ""))?.[1];
  return digits && addressAfter(`0x${digits}`, 0);
}
