// How the tests, the benchmark and the screenshots start the system's Chromium.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** The first of these that is on PATH. With none, the first name, for the error to give. */
export function findProgram(names) {
  const directories = (process.env.PATH ?? "").split(delimiter);
  const paths = names.flatMap((name) => directories.map((directory) => join(directory, name)));
  return paths.find(existsSync) ?? names[0];
}

export const launchOptions = {
  executablePath:
    process.env.MEMTRACE_CHROMIUM ?? findProgram(["chromium", "chromium-browser", "google-chrome"]),
  args: ["--disable-gpu", "--disable-quic"],
};
