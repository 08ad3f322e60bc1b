// Numbers and names as the command line writes them.

const SIZE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const GROUPED = new Intl.NumberFormat("en-US");
const MINUS = "−";

/** As C's printf, which rounds a value that is exactly halfway to the even digit, and not up. */
function fixed(value: number, decimals: number): string {
  const isHalfway = Math.abs(value * 2 ** (decimals + 1)) % 2 === 1;
  const evenStep = 2 / 10 ** decimals;
  return (isHalfway ? Math.round(value / evenStep) * evenStep : value).toFixed(decimals);
}

function threeDigits(value: number): string {
  return fixed(value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

export function formatSize(bytes: number): string {
  if (bytes < 0) return MINUS + formatSize(-bytes);
  let unit = 0;
  for (; bytes >= 1023.5 && unit < SIZE_UNITS.length - 1; unit++) bytes /= 1024;
  return `${unit ? threeDigits(bytes) : Math.round(bytes)} ${SIZE_UNITS[unit]}`;
}

/** For a size that was chosen to be round: "4 KiB". */
export function formatRoundSize(bytes: number): string {
  return formatSize(bytes)
    .replace(/(\.\d*?)0+ /, "$1 ")
    .replace(". ", " ");
}

export function formatCount(count: number): string {
  return (count < 0 ? MINUS : "") + GROUPED.format(Math.abs(count));
}

export function formatSigned(value: number, format: (value: number) => string): string {
  return (value > 0 ? "+" : "") + format(value);
}

/** "1 block", "2,000 blocks". */
export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${Math.abs(count) === 1 ? "" : "s"}`;
}

export function formatShare(part: number, whole: number): string {
  return whole ? `${fixed((100 * part) / whole, 1)}%` : "";
}

/** A moment, to the microsecond. */
export function formatTime(seconds: number): string {
  return `${seconds.toFixed(6)} s`;
}

export function formatDuration(seconds: number): string {
  if (seconds < 0.9995e-3) return `${Math.round(seconds * 1e6)} µs`;
  if (seconds < 0.9995) return `${threeDigits(seconds * 1e3)} ms`;
  if (seconds < 120) return `${threeDigits(seconds)} s`;
  const whole = Math.round(seconds);
  const minutes = Math.floor(whole / 60);
  return minutes < 60
    ? `${minutes} min ${whole % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function formatAddress(address: bigint): string {
  return `0x${address.toString(16)}`;
}

/** "game.c:57", or "" if the file is unknown. */
export function formatPlace({ file = "", line }: { file?: string; line?: number }): string {
  const name = file.slice(Math.max(file.lastIndexOf("/"), file.lastIndexOf("\\")) + 1);
  return name && line ? `${name}:${line}` : name;
}

type Placed = { file?: string; line?: number; lines?: readonly unknown[]; via?: readonly string[] };

/** "game.c:57 via xmalloc", or "game.c, 3 lines" for a row that covers several. */
export function formatOrigin({ file, line, lines, via }: Placed): string {
  const place = lines
    ? `${formatPlace({ file })}, ${lines.length} lines`
    : formatPlace({ file, line });
  return via ? `${place} via ${via.join(", ")}`.trim() : place;
}

function withoutArguments(name: string): string {
  let short = "";
  let depth = 0;
  for (const [token] of name.matchAll(
    /\(anonymous namespace\)|operator ?(?:\(\)|[<>=-]+)|->|[<>()]|[^<>()o-]+|./g,
  )) {
    if (token === "<" || token === "(") {
      if (depth++ === 0) short += token === "<" ? "<…>" : "()";
    } else if (token === ">" || token === ")") {
      if (--depth < 0) return name;
    } else if (depth === 0) {
      short += token;
    }
  }
  // Rust's "<T as Trait>::method" and our own "(no stack)" are all in their brackets.
  return depth || /^[<(](?!anonymous)/.test(name) ? name : short;
}

const LONGEST_WHOLE_NAME = 40;
const MOST_SHORT_NAMES = 5000;
// A flame graph asks for the same names at every step of a drag.
const shortNames = new Map<string, string>();

/** A C++ name with its template arguments and parameters left out, for where room is short. */
export function shortName(name: string): string {
  if (name.length <= LONGEST_WHOLE_NAME) return name;
  if (shortNames.size > MOST_SHORT_NAMES) shortNames.clear();
  const short = shortNames.get(name) ?? withoutArguments(name);
  shortNames.set(name, short);
  return short;
}

/** In quotes if a shell needs them, for a command that people will paste. */
export function shellWord(text: string): string {
  return /^[\w+/.,:@%-]+$/.test(text) ? text : `'${text.replace(/['\\]/g, "'\\$&'")}'`;
}

/** A name along the axis `line`, which is a function and a place, without the file's folders. */
export function siteName(name: string): string {
  const [, called, place] = /^(.*?) (?:\S*[/\\].*[/\\]|\S*[/\\])?([^/\\ ]+:\d+)$/.exec(name) ?? [];
  return called && place ? `${shortName(called)} ${place}` : shortName(name);
}
