// From the first screen to the guilty line of a real program.
import { expect } from "@playwright/test";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { button, enter, row, test } from "../support/app";
import { memtrace, ROOT, scratchDirectory } from "../support/memtrace";

const PROGRAMS = join(ROOT, "tests/programs/own");

function opened(compiler: string, source: string): string[] {
  const directory = scratchDirectory();
  const [program, trace] = [join(directory, "app"), join(directory, "app.memtrace")];
  execFileSync(compiler, ["-g", join(PROGRAMS, source), "-o", program]);
  memtrace("record", "-o", trace, "--", program);
  return ["open", trace, "--source-dir", PROGRAMS];
}

test("the overview leads to the user's line, whose source follows the cursor", async ({
  page,
  open,
}) => {
  await open(opened("g++", "containers.cpp"));
  const first = page.getByRole("region", { name: "At the peak" }).getByRole("listitem").first();
  await expect(first).toContainText(/containers\.cpp:\d+ via std::vector/);
  await first.getByRole("link").click();
  const line = page.getByRole("group", { name: "Source" }).locator("tr[aria-current]");
  await expect(line).toContainText("store->buffer.resize(static_cast<size_t>(size));");
  await expect(line).toContainText("97.7 KiB");
  await enter(page, "Time", "start");
  await expect(line).not.toContainText("97.7 KiB");
});

test("a row that covers several lines says so and opens into them", async ({ page, open }) => {
  await open(opened("gcc", "five_lines.c"), "view=heap&by=function&open=0");
  await expect(row(page, "main")).toContainText("five_lines.c, 5 lines");
  await row(page, "main").dblclick();
  await expect(row(page, "five_lines.c:7")).toContainText("11.0 MiB");
  await row(page, "five_lines.c:9").click();
  await page.getByText("Source", { exact: true }).click();
  await expect(page.locator("tr[aria-current]")).toContainText("// third");
});

test("sizes go from small to large until a column is chosen", async ({ page, open }) => {
  await open(opened("gcc", "wrappers.c"), "view=heap&by=size");
  const names = page.locator(".tree-name > [title]:nth-child(2)");
  await expect(names).toHaveText(["Everything", "512-1023 B", "1-2 KiB", "2-4 KiB", "32-64 KiB"]);
  await button(page, "Self").click();
  await expect(names).toHaveText(["Everything", "32-64 KiB", "2-4 KiB", "1-2 KiB", "512-1023 B"]);
});
