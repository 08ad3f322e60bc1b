// Makes the pictures in docs/images, of the example game. `make screenshots` runs it.
import { chromium } from "@playwright/test";
import { execFileSync, spawn } from "node:child_process";
import { mkdirSync } from "node:fs";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { launchOptions } from "./chromium.js";

process.chdir(fileURLToPath(new URL("../..", import.meta.url)));
const TRACE = "build/game.memtrace";

const PICTURES = [
  {
    name: "heap",
    colorScheme: "light",
    row: "load_asset",
    state: { view: "heap", at: "Level 2 loaded" },
  },
  {
    name: "fragmentation",
    colorScheme: "dark",
    row: "cache_tile_name",
    state: { view: "fragmentation", at: "Level 3 unloaded" },
  },
];

async function take(browser, url, { name, colorScheme, row, state }) {
  const page = await browser.newPage({ viewport: { width: 1180, height: 580 }, colorScheme });
  await page.goto(`${url}#${new URLSearchParams(state)}`);
  await page.getByText(row, { exact: true }).first().click();
  await page.getByRole("button", { name: "Selected", exact: true }).waitFor();
  await page.mouse.move(0, 0);
  await page.waitForTimeout(1000);
  await page.screenshot({ path: `docs/images/${name}.png` });
}

mkdirSync("docs/images", { recursive: true });
execFileSync("build/memtrace", ["record", "--quiet", "-o", TRACE, "--", "build/examples/game"]);
const server = spawn("build/memtrace", ["open", TRACE, "--no-browser"], {
  stdio: ["ignore", "pipe", "inherit"],
});
try {
  const { value: url } = await createInterface(server.stdout)[Symbol.asyncIterator]().next();
  const browser = await chromium.launch(launchOptions);
  for (const picture of PICTURES) await take(browser, url, picture);
  await browser.close();
} finally {
  server.kill();
}
