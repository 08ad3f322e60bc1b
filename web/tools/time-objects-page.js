// Prints the seconds from opening a dump's page until a click on its map has shown an object.
// usage: node tools/time-objects-page.js PAGE
import { chromium } from "@playwright/test";
import { pathToFileURL } from "node:url";
import { launchOptions } from "./chromium.js";

// The heap's first block, just right of the addresses.
const FIRST_CELL = { x: 122, y: 10 };

const browser = await chromium.launch(launchOptions);
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
  const started = performance.now();
  await page.goto(pathToFileURL(process.argv[2]).href);
  await page.locator(".object-map canvas").click({ position: FIRST_CELL });
  // This looks at each frame, where a locator would look only twice a second by now.
  await page.waitForFunction(() => document.querySelector("table[aria-label=Facts]"));
  console.log((performance.now() - started) / 1000);
} finally {
  await browser.close();
}
