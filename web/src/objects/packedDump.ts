// A dump's objects by index, as the self-contained page holds them.
import { FIRST_SPELLING, followLink, NO_OBJECT, SPELLING_OF_OWNS } from "./pageData";
import type { Column, PageData } from "./pageData";
import type { Address, ObjectBrief } from "./source";

export type Edge = { from: number; to: number; owns: boolean; spelling: string | undefined };

export class PackedDump {
  constructor(readonly data: PageData) {}

  number(column: Column, index: number): number {
    return this.data.columns[column][index] ?? 0;
  }

  text(column: Column, index: number): string | undefined {
    const id = this.number(column, index);
    return id ? this.data.texts[id] : undefined;
  }

  /** The object that an item of the column, which belongs to `object`, leads to. */
  link(column: Column, object: number, index = object): number {
    return followLink(object, this.number(column, index));
  }

  digits(object: number): string {
    const high = this.number("addressHigh", object);
    const low = this.number("addressLow", object).toString(16);
    return high ? high.toString(16) + low.padStart(8, "0") : low;
  }

  ptr(object: number): Address {
    return `0x${this.digits(object)}`;
  }

  bytes(column: "blocks" | "retainedBlocks", object: number): number {
    return this.number(column, object) * this.data.summary.heap.block_size;
  }

  /** Gives each object's distance from the address. It is exact as far as a heap reaches. */
  offsetsFrom(address: bigint): (object: number) => number {
    const high = Number(address >> 32n);
    const low = Number(address & 0xffffffffn);
    return (object) =>
      (this.number("addressHigh", object) - high) * 2 ** 32 +
      (this.number("addressLow", object) - low);
  }

  /** The last object that starts at the address or contains it. */
  objectAt(address: bigint): number {
    const offsetOf = this.offsetsFrom(address);
    for (let object = this.data.count - 1; object >= 0; object--) {
      const offset = offsetOf(object);
      if (offset === 0 || (offset < 0 && -offset < this.bytes("blocks", object))) return object;
    }
    return NO_OBJECT;
  }

  brief(object: number): ObjectBrief & { ptr: Address } {
    const text = this.text("preview", object);
    return {
      ptr: this.ptr(object),
      type: this.text("type", object) ?? "",
      class: this.text("class", object) ?? "",
      name: this.text("name", object) ?? null,
      ...(text !== undefined && { text }),
      bytes: this.bytes("blocks", object),
      retained: this.bytes("retainedBlocks", object),
    };
  }

  /** Adds an object's edges to the list: all, or those to one target. Only references are spelled. */
  collectEdges(edges: Edge[], from: number, target?: number): Edge[] {
    const end = this.data.firstEdges[from + 1] ?? 0;
    for (let edge = this.data.firstEdges[from] ?? 0; edge < end; edge++) {
      const to = this.link("edgeTarget", from, edge);
      if (target !== undefined && to !== target) continue;
      const spelling = this.number("edgeSpelling", edge);
      const owns = spelling === SPELLING_OF_OWNS;
      edges.push({ from, to, owns, spelling: this.data.texts[spelling - FIRST_SPELLING] });
    }
    return edges;
  }
}
