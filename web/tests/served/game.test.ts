// MEMTRACE_TEST_SERVER is the address of a server that has the example game's trace open.
import { expect, test } from "@playwright/test";
import { field, row, showView } from "../support/app";

test("the game's leak and the music that outlives its level are found", async ({ page }) => {
  await page.goto(process.env.MEMTRACE_TEST_SERVER!);
  await expect(field(page, "Leaked")).toContainText("cache_tile_name");
  await showView(page, "Delta");
  await field(page, "From a mark").selectOption("Level 1 start");
  await field(page, "To a mark").selectOption("Level 1 unloaded");
  await field(page, "Group by").selectOption("Heap/Asset Type/Asset Path");
  await expect(row(page, "theme.music")).toContainText("384 KiB");
});
