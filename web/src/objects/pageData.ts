// Unpacks what src/engine/json/object_page.c packed, which describes the columns.
import type { RetainedNode, Summary } from "./source";

const COLUMNS = [
  "addressHigh",
  "addressLow",
  "blocks",
  "retainedBlocks",
  "type",
  "class",
  "name",
  "preview",
  "root",
  "flags",
  "parent",
  "dominator",
  "fieldCount",
  "edgeCount",
  "listingOrder",
  "fieldName",
  "fieldText",
  "fieldKey",
  "fieldTarget",
  "edgeTarget",
  "edgeSpelling",
] as const;

export const FLAG_NAMESPACE = 1;
export const FLAG_UNREACHABLE = 2;
export const SPELLING_OF_OWNS = 0;
export const FIRST_SPELLING = 2;
export const NO_OBJECT = -1;

type Header = {
  title: string;
  summary: Summary & Required<Pick<Summary, "heap">>;
  retained: RetainedNode;
  texts: string[];
};

export type Column = (typeof COLUMNS)[number];

/** Addresses and the listing order are added up; links are as they were packed. */
export type PageData = Header & {
  count: number;
  columns: Record<Column, Uint32Array>;
  /** Object n's are those from item n up to item n + 1. */
  firstFields: Uint32Array;
  firstEdges: Uint32Array;
};

export function followLink(from: number, link: number): number {
  if (link === 0) return NO_OBJECT;
  return link % 2 ? from + (link - 1) / 2 : from - link / 2;
}

function runningTotals(counts: Uint32Array): Uint32Array {
  const totals = new Uint32Array(counts.length + 1);
  let total = 0;
  counts.forEach((count, index) => (totals[index + 1] = total += count));
  return totals;
}

export function unpackPage(bytes: Uint8Array): PageData {
  let position = 0;
  function varint(): number {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = bytes[position++] ?? 0;
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }
  const length = varint();
  const json = new TextDecoder().decode(bytes.subarray(position, (position += length)));
  const columns = {} as PageData["columns"];
  for (const name of COLUMNS) {
    const column = (columns[name] = new Uint32Array(varint()));
    for (let i = 0; i < column.length; i++) column[i] = varint();
  }
  // Each half wraps by itself, as it did when it was packed.
  columns.addressHigh = runningTotals(columns.addressHigh).subarray(1);
  columns.addressLow = runningTotals(columns.addressLow).subarray(1);
  let listed = 0;
  columns.listingOrder = columns.listingOrder.map((link) => (listed = followLink(listed, link)));
  return {
    ...(JSON.parse(json) as Header),
    count: columns.blocks.length,
    columns,
    firstFields: runningTotals(columns.fieldCount),
    firstEdges: runningTotals(columns.edgeCount),
  };
}
