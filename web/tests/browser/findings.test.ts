// A crash and growth, as the overview and their own views show them.
import { expect } from "@playwright/test";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { field, row, scripted, test } from "../support/app";
import { memtrace, ROOT, scratchDirectory } from "../support/memtrace";

test("the overview leads with a crash, one click from its suspects", async ({ page, open }) => {
  const directory = scratchDirectory();
  const [program, trace] = [join(directory, "crashes"), join(directory, "crash.memtrace")];
  execFileSync("g++", ["-w", "-g", join(ROOT, "tests/programs/crashes.cpp"), "-o", program]);
  expect(() => memtrace("record", "-o", trace, "--", program, "unmapped")).toThrow();
  await open(["open", trace]);
  await expect(field(page, "How it ended")).toContainText(/SIGSEGV in draw .* from load_image/);
  await page.getByRole("link", { name: "How it ended" }).click();
  await expect(field(page, "Crashed")).toContainText("draw");
  await expect(field(page, "Freed").first()).toContainText("unload");
});

test("growth has its rate, and warm-up is apart", async ({ page, open }) => {
  const lines = ["thread 1 main"];
  for (let second = 0; second < 600; second++) {
    lines.push(`at ${second}`, "stack leak", `malloc ${1e6 + second}000 1024`);
    if (second < 120) lines.push("stack fill_cache", `malloc ${2e6 + second}000 2000`);
  }
  await open(["open", scripted([...lines, "at 600", "stack main", "malloc 16 0"].join("\n"))]);
  const card = field(page, "Growing all through the run");
  await expect(card).toContainText("60.0 KiB a minute");
  await card.getByRole("link", { name: "Growing all through the run" }).click();
  await expect(page.getByText("by 60.0 KiB a minute in all")).toBeVisible();
  await expect(row(page, "leak")).toContainText("600 KiB");
  await page.getByRole("radio", { name: "Warm-up" }).check();
  await expect(row(page, "fill_cache")).toContainText("234 KiB");
});
