// Runs the real executable, away from the user's own options and traces.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
export const BUILD_DIR = resolve(process.env.MEMTRACE_BUILD_DIR ?? join(ROOT, "build"));
export const MEMTRACE = join(BUILD_DIR, "memtrace");

let scratch: string | undefined;

/** A new directory, which goes when the tests end. */
export function scratchDirectory(): string {
  if (!scratch) {
    const made = (scratch = mkdtempSync(join(tmpdir(), "memtrace-web-")));
    process.on("exit", () => rmSync(made, { recursive: true, force: true }));
  }
  return mkdtempSync(join(scratch, "test-"));
}

export function ownEnvironment(): NodeJS.ProcessEnv {
  const home = scratchDirectory();
  const unset = { MEMTRACE_CONNECT: undefined, MEMTRACE_TOKEN: undefined, DEBUGINFOD_URLS: "" };
  return { ...process.env, ...unset, XDG_CONFIG_HOME: home, XDG_DATA_HOME: home };
}

/** Its standard output. Throws if it fails. */
export function memtrace(...words: string[]): string {
  const options = { env: ownEnvironment(), stdio: "pipe", maxBuffer: 1 << 28 } as const;
  return execFileSync(MEMTRACE, words, options).toString();
}

export type Server = {
  url: string;
  stop: () => Promise<void>;
  /** After a stop: on the same port, and with the same options and token. */
  restart: () => Promise<void>;
};

async function launch([command, ...rest]: string[], place: string, env: NodeJS.ProcessEnv) {
  const child = spawn(MEMTRACE, [command, `--http=${place}`, "--no-browser", ...rest], { env });
  let messages = "";
  child.stderr.on("data", (text) => (messages += text));
  const ended = once(child, "close");
  const kill = () => void child.kill();
  process.on("exit", kill);
  const stop = async () => {
    process.off("exit", kill);
    kill();
    await ended;
  };
  for await (const url of createInterface(child.stdout)) return { url, stop };
  await stop();
  throw new Error(`memtrace ${command} did not start: ${messages}`);
}

/** `words` start with "open" or "serve". */
export async function startServer(...words: string[]): Promise<Server> {
  const env = ownEnvironment();
  let running = await launch(words, "127.0.0.1:0", env);
  const { url } = running;
  const restart = async () => void (running = await launch(words, new URL(url).host, env));
  return { url, stop: () => running.stop(), restart };
}
