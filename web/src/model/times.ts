// TIMEs as docs/reference/queries.md has them, to and from seconds.
import type { Info, Mark } from "./types";

type Run = Pick<Info, "start" | "end" | "peak" | "marks">;

/** A place on the timeline as a TIME. Its ends keep their names, so `end` follows a recording. */
export function timeText(run: Run, seconds: number): string {
  const text = seconds.toFixed(6);
  if (seconds >= run.end || Number(text) >= run.end) return "end";
  return seconds <= run.start || Number(text) <= run.start ? "start" : text;
}

/** A mark as a TIME: by its bare name wherever that cannot be read as anything else. */
export function markText({ name, occurrence = 1 }: Mark): string {
  const isPlain = /^\p{L}[^:#]*$/u.test(name) && !/^(start|end|peak)$/i.test(name);
  // Not "NAME#2", which another mark may be called.
  if (occurrence > 1) return `mark#${occurrence}:${name}`;
  return isPlain ? name : `mark:${name}`;
}

export function numberedMarks(marks: readonly Mark[]): Mark[] {
  const seen = new Map<string, number>();
  return marks.map((mark) => {
    const occurrence = (seen.get(mark.name) ?? 0) + 1;
    seen.set(mark.name, occurrence);
    return { ...mark, occurrence };
  });
}

/** Undefined when it takes the server to tell. */
export function knownSeconds(run: Run, text: string, hasHeapFilter: boolean): number | undefined {
  if (text === "start" || text === "end") return run[text];
  if (text === "peak") return hasHeapFilter ? undefined : run.peak.time;
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  return numberedMarks(run.marks).find((mark) => markText(mark) === text)?.time;
}
