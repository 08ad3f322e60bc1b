// The answers of the command line, worked out from what the self-contained page holds.
import { FLAG_NAMESPACE, FLAG_UNREACHABLE, NO_OBJECT, type PageData } from "./pageData";
import { PackedDump, type Edge } from "./packedDump";
import { retainedNodeAt } from "./retainedNodes";
import type { Address, Field, Found, HeapMap, MapRange, ObjectDetails } from "./source";
import type { ObjectSource, PathStep, Rows, Why } from "./source";

const SPELLED_AT_EACH_END = 8;
const SEARCHED_COLUMNS = ["type", "class", "name", "preview"] as const;

function objectOf(dump: PackedDump, address: Address): number {
  const digits = /^(?:0x)?([0-9a-f]{1,16})$/i.exec(address)?.[1];
  const object = digits ? dump.objectAt(BigInt(`0x${digits}`)) : NO_OBJECT;
  if (object === NO_OBJECT) throw new Error(`This dump has no object at ${address}.`);
  return object;
}

function rangeOf(dump: PackedDump, area: Pick<MapRange, "address" | "size">): MapRange {
  const { types } = dump.data.summary;
  const ranks = new Map(types.map((type, rank) => [type.name, rank]));
  const offsetOf = dump.offsetsFrom(BigInt(area.address));
  const columns = { offsets: [] as number[], sizes: [] as number[], types: [] as number[] };
  for (let object = 0; object < dump.data.count; object++) {
    const offset = offsetOf(object);
    if (!dump.number("blocks", object) || offset < 0 || offset >= area.size) continue;
    columns.offsets.push(offset);
    columns.sizes.push(dump.bytes("blocks", object));
    columns.types.push(ranks.get(dump.text("type", object) ?? "") ?? 0);
  }
  return { address: area.address, size: area.size, ...columns };
}

function mapOf(dump: PackedDump): HeapMap {
  const { heap, areas, types } = dump.data.summary;
  const ranges = (areas?.length ? areas : [heap]).map((area) => rangeOf(dump, area));
  return { cell_size: heap.block_size, types, ranges };
}

function fieldsOf(dump: PackedDump, object: number, { skip, top }: Rows): Field[] {
  const first = (dump.data.firstFields[object] ?? 0) + skip;
  const length = Math.min(top, dump.number("fieldCount", object) - skip);
  return Array.from({ length }, (_, i) => {
    const key = dump.link("fieldKey", object, first + i);
    const target = dump.link("fieldTarget", object, first + i);
    return {
      name: dump.text("fieldName", first + i) ?? "",
      ...(key !== NO_OBJECT && { key: dump.brief(key) }),
      ...(target === NO_OBJECT
        ? { text: dump.text("fieldText", first + i) }
        : { target: dump.brief(target) }),
    };
  });
}

function detailsOf(dump: PackedDump, object: number, rows: Rows): ObjectDetails {
  const incoming: Edge[] = [];
  for (const from of dump.data.columns.listingOrder) dump.collectEdges(incoming, from, object);
  const backrefs = incoming.filter((edge) => edge.spelling !== undefined);
  const owner = incoming.findLast((edge) => edge.owns);
  const dominator = dump.link("dominator", object);
  const storage = dump.collectEdges([], object).filter((edge) => edge.owns);
  return {
    ...dump.brief(object),
    root: dump.text("root", object) ?? null,
    owner: owner ? dump.brief(owner.from) : null,
    dominator: dominator === NO_OBJECT ? null : dump.brief(dominator),
    storage: storage.map((edge) => dump.brief(edge.to)),
    field_count: dump.number("fieldCount", object),
    fields: fieldsOf(dump, object, rows),
    backref_count: backrefs.length,
    backrefs: backrefs
      .slice(rows.skip, rows.skip + rows.top)
      .map((edge) => ({ ...dump.brief(edge.from), edge: edge.spelling ?? "" })),
  };
}

function stepTo(dump: PackedDump, object: number): PathStep {
  const parent = dump.link("parent", object);
  const { ptr, type, name, retained, class: className } = dump.brief(object);
  const edge = parent === NO_OBJECT ? undefined : dump.collectEdges([], parent, object)[0];
  const stepName = dump.text("root", object) ?? name ?? className;
  return { name: stepName, address: ptr, type, edge: edge?.spelling ?? "", retained };
}

function expressionOf(dump: PackedDump, path: readonly number[]): string {
  const named = path.findLastIndex((object) => dump.number("flags", object) & FLAG_NAMESPACE);
  const [start = 0, ...rest] = path.slice(Math.max(0, named));
  const spell = (objects: number[]) => objects.map((object) => stepTo(dump, object).edge).join("");
  const head = named < 0 ? stepTo(dump, start).name : (dump.text("name", start) ?? "");
  const skipped = rest.length - 2 * SPELLED_AT_EACH_END;
  if (skipped <= 1) return head + spell(rest);
  const [first, last] = [rest.slice(0, SPELLED_AT_EACH_END), rest.slice(-SPELLED_AT_EACH_END)];
  return `${head}${spell(first)} … ${skipped} steps … ${spell(last)}`;
}

function whyOf(dump: PackedDump, object: number, top: number): Why {
  const path = [];
  for (let step = object; step !== NO_OBJECT; step = dump.link("parent", step)) path.push(step);
  path.reverse();
  const skipped = Math.max(0, path.length - top);
  const gapStart = Math.floor(top / 2);
  return {
    reachable: !(dump.number("flags", object) & FLAG_UNREACHABLE),
    expression: expressionOf(dump, path),
    path: [...path.slice(0, gapStart), ...path.slice(gapStart + skipped)].map((step, i) => ({
      ...stepTo(dump, step),
      ...(skipped && i === gapStart && { skipped }),
    })),
    retained: dump.bytes("retainedBlocks", object),
  };
}

function addressMatcher(dump: PackedDump, text: string): (object: number) => boolean {
  const [, prefix, digits = ""] = /^(0x)?([0-9a-f]{1,16})$/.exec(text) ?? [];
  if (digits.length < (prefix ? 1 : 4)) return () => false;
  const pointedInto = dump.objectAt(BigInt(`0x${digits}`));
  return (object) =>
    object === pointedInto || dump.digits(object)[prefix ? "startsWith" : "includes"](digits);
}

function find(dump: PackedDump, text: string, { skip, top }: Rows): Found {
  const wanted = text.toLowerCase();
  const matches = dump.data.texts.map(
    (known, id) => id > 0 && known.toLowerCase().includes(wanted),
  );
  const hasAddress = addressMatcher(dump, wanted);
  const [, kind, exactName] = /^(type|class)=(.*)$/s.exec(text) ?? [];
  const isFound = (object: number) =>
    kind
      ? dump.brief(object)[kind as "type" | "class"] === exactName
      : SEARCHED_COLUMNS.some((name) => matches[dump.number(name, object)]) || hasAddress(object);
  const found = [];
  for (let object = 0; object < dump.data.count; object++) if (isFound(object)) found.push(object);
  found.sort((a, b) => dump.number("retainedBlocks", b) - dump.number("retainedBlocks", a));
  const objects = found.slice(skip, skip + top).map((object) => dump.brief(object));
  return { count: found.length, objects };
}

export function pageSource(data: PageData): ObjectSource {
  const dump = new PackedDump(data);
  const objectAt = (address: string) => objectOf(dump, address.replace(/^outer:/, ""));
  const later = <T>(answer: () => T) => Promise.resolve().then(answer);
  return {
    summary: () => later(() => data.summary),
    map: () => later(() => mapOf(dump)),
    object: (address, rows) => later(() => detailsOf(dump, objectAt(address), rows)),
    why: (address, top) => later(() => whyOf(dump, objectAt(address), top)),
    find: (text, rows) => later(() => find(dump, text, rows)),
    retained: (under) => later(() => retainedNodeAt(data.retained, under) ?? data.retained),
  };
}
