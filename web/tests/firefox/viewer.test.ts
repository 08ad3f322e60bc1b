// The viewer and an exported page, opened from disk.
import type { ElementHandle, Page } from "puppeteer-core";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expectText, test } from "../support/firefox";
import { memtrace, scratchDirectory } from "../support/memtrace";
import { known, SAME_ANSWERS, type Driver } from "../support/viewer";

function driverOf(tab: Page): Driver {
  return {
    goto: (url) => tab.goto(url),
    choose: async (paths) => {
      const input = await tab.waitForSelector("input[type=file]");
      await (input as ElementHandle<HTMLInputElement>).uploadFile(...paths);
    },
    evaluate: (script) => tab.evaluate(script) as never,
  };
}

for (const [claim, check] of Object.entries(SAME_ANSWERS))
  test(claim, ({ tab }) => check(driverOf(tab)));

test("an exported page opens at its trace", async ({ tab }) => {
  const path = join(scratchDirectory(), "report.html");
  memtrace("export", known("game"), "-o", path);
  await tab.goto(pathToFileURL(path).href);
  await expectText(tab, "main", "make_arena");
});
