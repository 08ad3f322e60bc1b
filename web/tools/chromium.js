// How the tests, the benchmark and the screenshots start the system's Chromium.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

function findChromium() {
  const directories = (process.env.PATH ?? "").split(delimiter);
  return ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => directories.map((directory) => join(directory, name)))
    .find(existsSync);
}

export const launchOptions = {
  // With neither, Playwright's error names a missing "chromium".
  executablePath: process.env.MEMTRACE_CHROMIUM ?? findChromium() ?? "chromium",
  args: ["--disable-gpu", "--disable-quic"],
};
