// Finds the example game's three bugs, as docs/guide.md does on the command line.
import { expect } from "@playwright/test";
import { button, field, game, hues, row, showView, test } from "../support/app";

test("the music that outlives its level shows in the delta between two marks", async ({
  page,
  open,
}) => {
  await open(["open", game()]);
  await showView(page, "Delta");
  await field(page, "From a mark").selectOption("Level 1 start");
  await field(page, "To a mark").selectOption("Level 1 unloaded");
  await field(page, "Group by").selectOption("Heap/Asset Type/Asset Path");
  await expect(row(page, "theme.music")).toContainText("384 KiB");
  await expect(row(page, ".texture")).toHaveCount(0);

  await row(page, "theme.music").click();
  const details = field(page, "Selected row");
  await expect(details).toContainText("load_asset");
  await expect(button(page, "Selected")).toBeVisible();
  await details.getByRole("radio", { name: "Blocks" }).check();
  await expect(field(page, "Block")).toContainText("levels/1/theme.music");
  await expect(field(page, "Block")).toContainText("Never freed");

  await page.getByRole("link", { name: "What holds it" }).click();
  await expect(field(page, "Allocation stack")).toContainText("load_asset");
});

test("the overview names the leaks, one click from their source", async ({ page, open }) => {
  await open(["open", game()]);
  await field(page, "Leaked").getByRole("link", { name: "cache_tile_name" }).click();
  await expect(row(page, "cache_tile_name")).toHaveAttribute("aria-selected", "true");
  await expect(page.getByRole("group", { name: "Source" })).toContainText("game.c");
  await page.getByText("Stack", { exact: true }).click();
  await expect(page.getByRole("group", { name: "Stack" })).toContainText("build_terrain");
  await page.goBack();
  await expect(field(page, "Resident memory")).toContainText("live blocks");
  await field(page, "Resident memory").getByRole("link", { name: "live blocks" }).click();
  await expect(field(page, "Mappings")).toBeVisible();
});

test("the cache that fragments the heap is blamed, and its pages light up", async ({
  page,
  open,
}) => {
  await open(["open", game()]);
  await showView(page, "Fragmentation");
  await field(page, "Jump to").selectOption("Level 1 unloaded");
  await expect(row(page, "cache_tile_name")).toContainText("253 KiB");
  expect((await hues(page, "[aria-label=Map] canvas")).red).toBe(0);
  await row(page, "cache_tile_name").click();
  await expect(page.getByText("64 cells blamed")).toBeVisible();
  expect((await hues(page, "[aria-label=Map] canvas")).red).toBeGreaterThan(64);

  await field(page, "Map").press("ArrowRight");
  await expect(field(page, "Selected cell")).toContainText("heap_allocate");
  await field(page, "Blocks of the cell").press("ArrowRight");
  await expect(field(page, "Block")).toContainText(/48 B in Main, .* old/);
  await expect(field(page, "Allocated")).toContainText("cache_tile_name");
  await page.getByRole("radio", { name: "By age" }).check();
  await expect(field(page, "Selected cell")).toContainText(" old");

  await field(page, "Jump to").selectOption("Level 3 unloaded");
  await expect(page.getByText("in 196 blocks")).toBeVisible();
});

test("the double free shows who freed first, and the address's history", async ({ page, open }) => {
  await open(["open", game()]);
  await field(page, "Findings").getByRole("link", { name: "double free" }).click();
  await expect(field(page, "Called")).toContainText("unload_level");
  await expect(field(page, "Freed")).toContainText("defeat_boss");

  await page.getByRole("link", { name: "History of this address" }).click();
  const rows = field(page, "Blocks").getByRole("row").filter({ hasText: "add_component" });
  await expect(rows).toHaveCount(3);
  await rows.nth(1).click();
  await expect(field(page, "Freed")).toContainText("defeat_boss");
  await button(page, "Lifetime").click();
  await expect(field(page, "Blocks").getByRole("row").nth(1)).toContainText("not freed");
  expect((await hues(page, ".address-chart canvas")).red).toBeGreaterThan(0);
});
