// Programs of tests/programs that use the API.
import { execFileSync, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { BUILD_DIR, memtrace, ROOT, scratchDirectory } from "./memtrace";

let directory: string | undefined;

function built(source: string, name: string): string {
  const path = join((directory ??= scratchDirectory()), name);
  const inputs = [join(ROOT, "tests/programs", source), join(BUILD_DIR, "libmemtrace.a")];
  const flags = ["-g", "-D_GNU_SOURCE", `-I${ROOT}/include`];
  if (!existsSync(path)) execFileSync("gcc", [...flags, ...inputs, "-pthread", "-ldl", "-o", path]);
  return path;
}

/** api_script.c, which makes the API's calls as its input says. */
export function scriptedProgram() {
  return spawn(built("api_script.c", "player"), { stdio: ["pipe", "ignore", "inherit"] });
}

/** The trace of look_alikes.c, with a snapshot. Tests share it, so none may change it. */
export function lookAlikes(): string {
  const program = built("look_alikes.c", "look_alikes");
  const trace = `${program}.memtrace`;
  if (!existsSync(trace)) memtrace("record", "--snapshot=exit", "-o", trace, "--", program);
  return trace;
}
