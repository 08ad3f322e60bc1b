// Snapshots near the peak and before the destructors, and glibc's arenas.
import { expect } from "@playwright/test";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { field, test } from "../support/app";
import { memtrace, ROOT, scratchDirectory } from "../support/memtrace";

function record(compiler: string, source: string, ...words: string[]): string {
  const directory = scratchDirectory();
  const [program, trace] = [join(directory, "program"), join(directory, "run.memtrace")];
  execFileSync(compiler, ["-g", "-pthread", join(ROOT, "tests/programs", source), "-o", program]);
  memtrace("record", "--snapshot", "exit,peak", "-o", trace, "--", program, ...words);
  return trace;
}

test("a leak leads to who held it before the destructors", async ({ page, open }) => {
  await open(["open", record("g++", "occasions.cpp", "destructors")]);
  await page.getByRole("link", { name: "Leaks", exact: true }).click();
  await expect(field(page, "Snapshot")).toContainText("(near the peak)");
  await field(page, "Snapshot").selectOption("snapshot:2");
  await field(page, "Former holders").getByRole("link", { name: "g_entries[…]" }).click();
  await expect(field(page, "Snapshot")).toHaveValue("snapshot:destructors");
  await expect(page.getByText(/^g_entries\[/).first()).toBeVisible();
});

test("resident memory has each arena's slack", async ({ page, open }) => {
  await open(["open", record("gcc", "arenas.c")]);
  await page.getByRole("link", { name: "RSS", exact: true }).click();
  await expect(field(page, "Slack by arena").getByRole("listitem").first()).toContainText("arena");
});

test("a Windows program is not told to take a snapshot", async ({ page, open }) => {
  const trace = join(scratchDirectory(), "game.mtrace");
  const script =
    "import sys, legacy_files as l; open(sys.argv[1], 'wb').write(l.mtrace(l.GAME, 4))";
  execFileSync("python3", ["-B", "-c", script, trace], { cwd: join(ROOT, "tests/cli") });
  await open(["open", trace]);
  for (const name of ["Leaks", "Objects"]) {
    await page.getByRole("link", { name, exact: true }).click();
    await expect(page.getByText("Windows programs take none")).toBeVisible();
  }
});
