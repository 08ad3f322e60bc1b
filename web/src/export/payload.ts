// The data that src/export/page/html.c puts into the page.
import type { Frame, Residency, Span, TimelineData, Tree } from "../model/types";

export type Topic = "peak" | "moment" | "live" | "leaked" | "growing" | "allocations" | "temporary";
export type Direction = "stack" | "callers";

/** Eight numbers for each node, parents first: depth, name, bytes, count, self, file, line and via. */
export type PackedTree = readonly number[];

export type Run = {
  name: string;
  command: string;
  /** The flags that chose a part of the trace, or "". */
  narrowing: string;
  started: string;
  events: number;
  threads: number;
  heaps: number;
  duration: number;
  start: number;
  end: number;
  at: number;
  peak: { bytes: number; time: number };
  gaps: Span[];
  warnings: string[];
};

export type BriefFinding = {
  description: string;
  explanation: string[];
  address: string;
  /** The mistaken call first. */
  calls: { what: string; time: number; stack: Omit<Frame, "module">[] }[];
};

export type Payload = {
  run: Run;
  topics: Partial<Record<Topic, Record<Direction | "line", PackedTree>>>;
  texts: string[];
  timeline: TimelineData;
  findingCount: number;
  findingsJudged: boolean;
  findings: BriefFinding[];
  endedBy: BriefFinding[];
  rss?: Pick<Residency, "resident" | "parts">;
};

const NUMBERS_PER_NODE = 8;

export function treeOf(
  payload: Payload,
  topic: Topic,
  direction: Direction | "line",
): Tree | undefined {
  const packed = payload.topics[topic]?.[direction] ?? [];
  const path: Tree[] = [];
  for (let at = 0; at < packed.length; at += NUMBERS_PER_NODE) {
    const [depth = 0, name = 0, bytes = 0, count = 0, self = 0, file = 0, line = 0, via = 0] =
      packed.slice(at, at + NUMBERS_PER_NODE);
    const place = file ? { file: payload.texts[file - 1] ?? "", line } : {};
    const node: Tree = {
      name: payload.texts[name] ?? "",
      bytes,
      count,
      self,
      ...place,
      children: [],
    };
    if (via) node.via = [payload.texts[via - 1] ?? ""];
    path[depth - 1]?.children.push(node);
    path[depth] = node;
  }
  return path[0];
}
