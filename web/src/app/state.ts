// What the keys of the URL mean.
import { OTHER, withoutLine, type Path } from "../model/tree";
import type { Info } from "../model/types";
import type { Parameters } from "./api";
import { get, getAll, href, keeping } from "./route";

/** These leave blocks out. Like the two below, they have the names of the command line's flags. */
export const NARROWING = [
  "heap",
  "thread",
  "scope",
  "in",
  "min-size",
  "max-size",
  "allocated",
  "freed",
] as const;
export const FILTERS = [...NARROWING, "hide", "all-frames"] as const;

export type Filter = (typeof FILTERS)[number];

// The rest belong to one view.
const SHARED = ["trace", "at", "from", "to", "zoom", "by", "display", "match", ...FILTERS];

/** Changes that forget which rows were open and selected, for another tree. */
export const NEW_TREE: Parameters = {
  open: undefined,
  select: undefined,
  focus: undefined,
  top: undefined,
};

export function toView(view: string): Parameters {
  return { ...keeping(SHARED), view };
}

/** A link to a view with no filter, which therefore shows just what the link promised. */
export function plainHref(view: string, changes: Parameters = {}): string {
  return href({ ...keeping(["trace", "at", "zoom"]), view, ...changes });
}

export function traceHref(name: string): string {
  return href({ ...keeping([]), trace: name });
}

export function filters(): Parameters {
  return Object.fromEntries(FILTERS.map((key) => [key, getAll(key)]));
}

export function cursorText(): string {
  const isAboutTheEnd =
    ["leaks", "objects"].includes(get("view") ?? "") || get("mode") === "allocations";
  return get("at") ?? (isAboutTheEnd ? "end" : "peak");
}

export function hasRange(): boolean {
  return get("from") !== undefined || get("to") !== undefined;
}

export function rangeTexts(): { from: string; to: string } {
  return { from: get("from") ?? "start", to: get("to") ?? "end" };
}

export function axes(): string {
  if (get("view") === "fragmentation") return get("blame-by") ?? "callers";
  return get("by") ?? "heap,stack";
}

/** The URL names the root too, so that selecting it differs from selecting nothing. */
export function selecting(path: Path | undefined): Parameters {
  return { select: path && ["Everything", ...path] };
}

export function selectedPath(): Path | undefined {
  const names = getAll("select");
  return names.length ? names.slice(1) : undefined;
}

/** Whether a row is selected that stands for some blocks, and not for all. */
export function hasBranch(): boolean {
  return (selectedPath()?.at(-1) ?? OTHER) !== OTHER;
}

/** The selected row, as a filter on blocks. */
export function branch(): Parameters {
  const under = hasBranch() ? withoutLine(selectedPath() ?? []) : undefined;
  return { along: axes(), under, match: get("match") };
}

/** The heap that the fragmentation view maps: the largest, until one is chosen. */
export function mappedHeap(info: Info): string | undefined {
  return get("map") ?? get("heap") ?? info.heaps.toSorted((a, b) => b.peak - a.peak)[0]?.name;
}

/** Whose peak `peak` means; none for the total's. */
export function peakHeaps(info: Info): string[] {
  const mapped = get("view") === "fragmentation" && info.heaps.length > 1 && mappedHeap(info);
  return mapped ? [mapped] : getAll("heap");
}
