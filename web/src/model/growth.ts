import { formatSize } from "./format";
import type { Growth } from "./types";

const UNITS = [
  [3600, "an hour"],
  [60, "a minute"],
] as const;

/** "1.20 MiB a minute", in the longest unit of time that the range has lasted. */
export function formatRate({ bytes_per_hour, from, to }: Growth): string {
  const [seconds, name] = UNITS.find(([length]) => to - from >= length) ?? [1, "a second"];
  return `${formatSize(Math.round((bytes_per_hour * seconds) / 3600))} ${name}`;
}
