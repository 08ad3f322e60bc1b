// Compare says what `diff` says, about the very files that were chosen.
import { expect } from "@playwright/test";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { directoryWith, field, row, scripted, showView, test } from "../support/app";
import { sampleDump } from "../support/dumps";
import { memtrace, scratchDirectory } from "../support/memtrace";

/** All have the same peak, and leak so much after it. */
function run(leaked: number): string {
  const peak = "stack main load\nmalloc 0x1000 9000\nat 1\nfree 0x1000";
  return scripted(`thread 1 main\n${peak}\nat 2\nstack main leak\nmalloc 0x9000 ${leaked}\nat 3`);
}

test("it opens at the end with both totals, and keeps to its baseline", async ({ page, open }) => {
  const directory = directoryWith({ new: run(500), old: run(100), other: run(7) });
  const { url } = await open(["open", directory], "trace=new&view=heap&at=peak&display=table");
  await showView(page, "Compare");
  await field(page, "Baseline").selectOption("old");
  await expect(row(page, "Everything")).toContainText("+400 B");
  await expect(field(page, "Totals")).toContainText(/500 B in 1 block.* baseline 100 B in 1 block/);

  await page.request.post(url.replace("/?", "/api/traces/old/rename?name=renamed&"));
  await expect(field(page, "Baseline")).toHaveValue("renamed");
  await expect(row(page, "Everything")).toContainText("+400 B");
  rmSync(join(directory, "renamed"));
  await expect(page.getByRole("alert")).toContainText("“renamed” is not here");
});

test("what the baseline lacks is in the banner", async ({ page, open }) => {
  const directory = directoryWith({ new: run(500) });
  writeFileSync(join(directory, "short"), readFileSync(run(100)).subarray(0, -10));
  await open(["open", directory], "trace=new&view=compare");
  await expect(page.locator(".banner")).toContainText(/short.*cut/i);
});

test("the chosen dump of a log is the one that is compared", async ({ page, open }) => {
  const log = join(scratchDirectory(), "two.log");
  const dumps = ["chain.json", "current.json"].map((name) => readFileSync(sampleDump(name)));
  writeFileSync(log, Buffer.concat(dumps));
  const baseline = sampleDump("current.json");
  const { count } = JSON.parse(memtrace("diff", baseline, sampleDump("chain.json"), "--json")) as {
    count: number;
  };
  await open(["open", log, baseline], "trace=two.log&dump=1&baseline=current.json");
  await expect(field(page, "This file")).toContainText("in 62 objects");
  const blocks = row(page, "Everything").getByRole("gridcell").nth(3);
  await expect(blocks).toHaveText(count > 0 ? `+${count}` : `−${-count}`);
  await field(page, "Dump of this file").selectOption("2");
  await expect(page.getByText("There are no such blocks")).toBeVisible();
});
