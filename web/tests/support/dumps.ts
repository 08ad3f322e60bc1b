// Sample dumps, and their pages.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { memtrace, ROOT, scratchDirectory } from "./memtrace";

export const BUSY_SESSIONS = 300;
export const HOSTILE = '</script><img src=x onerror="document.title=1">&amp;';

let directory: string | undefined;

/** One of those that tests/cli/dump_files.py writes. */
export function sampleDump(name: string): string {
  if (!directory) {
    directory = scratchDirectory();
    const script = join(ROOT, "tests/cli/dump_files.py");
    execFileSync("python3", ["-B", script, directory, String(BUSY_SESSIONS)]);
  }
  return join(directory, name);
}

/** The path of the dump's page. */
export function pageOf(dump: string): string {
  const page = join(scratchDirectory(), "memorymap.html");
  memtrace("objects", dump, "--html", page);
  return page;
}
