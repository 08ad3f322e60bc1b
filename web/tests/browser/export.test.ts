// The page of `memtrace export --format html`, opened from a file with no network.
import { expect, test, type Page } from "@playwright/test";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { BUILD_DIR, memtrace, ROOT, scratchDirectory } from "../support/memtrace";

test.use({ offline: true });

function scripted(script: string): string {
  const path = join(scratchDirectory(), "run.memtrace");
  execFileSync(join(BUILD_DIR, "tests", "make_trace"), [path], { input: script });
  return path;
}

function known(name: string): string {
  return scripted(readFileSync(join(ROOT, "tests/programs/query", `${name}.script`), "utf8"));
}

/** Returns the file's size, and what goes wrong from then on. */
async function open(page: Page, trace: string, ...flags: string[]) {
  const path = join(scratchDirectory(), "report.html");
  memtrace("export", trace, "--format", "html", "-o", path, ...flags);
  const troubles: string[] = [];
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on("console", (message) => troubles.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || troubles.push(request.url()));
  await page.goto(pathToFileURL(path).href);
  return { bytes: statSync(path).size, troubles };
}

async function showTable(page: Page, tab: string) {
  await page.getByRole("navigation").getByRole("link", { name: tab }).click();
  await page.getByText("Table", { exact: true }).click();
}

const row = (page: Page, text: string) => page.getByRole("row").filter({ hasText: text });

test("the overview, the timeline and the flame graphs need nothing but the file", async ({
  page,
}) => {
  const { troubles } = await open(page, known("game"));
  await expect(page.getByRole("region", { name: "At the peak" })).toContainText("make_arena");
  await expect(page.getByRole("region", { name: "Live at the end" })).toContainText("4.38 KiB");
  await expect(page.getByRole("group", { name: "Lines" })).toContainText("gpu");

  await page.getByRole("region", { name: "At the peak" }).getByRole("link").first().click();
  await expect(page.getByRole("slider")).toHaveAttribute("aria-valuenow", "90");
  await expect(page.locator(".flame canvas")).toBeVisible();
  await page.getByText("Table", { exact: true }).click();
  await expect(row(page, "gpu")).toContainText("1.00 KiB");
  await page.getByText("From the allocator").click();
  await expect(row(page, "read_file")).toContainText("128 B");
  expect(troubles).toEqual([]);
});

test("times and filters narrow the page, which says so", async ({ page }) => {
  await open(page, known("game"), "--thread=loader", "--at=2", "--to=10");
  await expect(page.getByRole("banner")).toContainText("--at 2 --to 10 --thread loader");
  await showTable(page, "Live at 2");
  await expect(row(page, "Everything")).toContainText("28 B");
  await expect(page.getByRole("slider")).toHaveAttribute("aria-valuemax", "10");
});

test("warnings and the stacks of findings are there", async ({ page }) => {
  await open(page, known("troubles"));
  await expect(page.getByRole("list", { name: "Warnings" })).toContainText("events were lost");
  await page.getByRole("navigation").getByRole("link", { name: "Findings" }).click();
  await expect(page.getByRole("article").first()).toContainText(
    /double free.*release_again.*allocated.*make.*freed.*release/,
  );
});

test("what the trace lacks is in the banner, and leaves misuse in doubt", async ({ page }) => {
  const part = join(scratchDirectory(), "part.memtrace");
  memtrace("trim", known("game"), "Level 1 loaded", "end", "-o", part);
  await open(page, part);
  await expect(page.getByRole("list", { name: "Warnings" })).toContainText("lacks the peak");
  await expect(page.getByText("Misuse of a heap cannot be ruled out").first()).toBeVisible();
  await open(page, known("game"));
  await expect(page.getByRole("list", { name: "Warnings" })).toHaveCount(0);
});

test("names that are markup stay text, and an empty trace has a page", async ({ page }) => {
  const name = "</script><img/src=x/onerror=alert(1)>'\"%0a%ff";
  const script = `command ${name}\nthread 1 t\nheap ${name}\nstack ${name}\nmalloc 1 1\nat 1`;
  const { troubles } = await open(page, scripted(script), "--hide", name);
  await expect(page.getByRole("region", { name: "At the peak" })).toContainText("</script><img");
  await expect(page.locator("img")).toHaveCount(0);
  await open(page, scripted(""));
  await expect(page.getByText("Nothing was allocated.")).toBeVisible();
  expect(troubles).toEqual([]);
});

test("many stacks, marks and long names still make a small page with exact totals", async ({
  page,
}) => {
  const noise = (seed: number, bytes: number) =>
    createHash("shake128", { outputLength: bytes }).update(`${seed}`).digest("hex");
  const lines = ["thread 1 t"];
  for (let i = 1; i <= 30_000; i++) {
    const mark = i % 10 ? "" : `mark ${noise(-i, 2000)}`;
    const stack = `stack main group${i % 50} f${noise(i, 200)}`;
    lines.push(`at ${i}`, mark, stack, `malloc ${i}000 ${i % 100 ? 0 : 1024}`);
  }
  const { bytes } = await open(page, scripted(lines.join("\n")));
  expect(bytes).toBeLessThan(2 << 20);
  await showTable(page, "Allocations");
  await expect(row(page, "Everything")).toContainText("30,000");
  await expect(row(page, "Everything")).toContainText("300 KiB");
});
