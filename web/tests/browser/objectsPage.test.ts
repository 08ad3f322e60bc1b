// The page of `memtrace objects --html`, opened from disk.
import { expect, test, type Page } from "@playwright/test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { BUSY_SESSIONS, HOSTILE, pageOf, sampleDump } from "../support/dumps";
import { scratchDirectory } from "../support/memtrace";

async function open(page: Page, dump: string) {
  const problems: string[] = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on(
    "request",
    (request) => /^(file|blob|data):/.test(request.url()) || problems.push(request.url()),
  );
  await page.goto(pathToFileURL(pageOf(dump)).href);
  return problems;
}

const title = (page: Page) => page.getByRole("heading", { level: 2 });
const table = (page: Page, name: string) => page.getByRole("table", { name });
const search = (page: Page, text: string) => page.getByRole("searchbox").fill(text);

/** The middle of a block's cell, at the tests' window size. */
function cell(block: number) {
  return { x: 118 + (block % 64) * 11 + 5, y: 6 + Math.floor(block / 64) * 11 + 5 };
}

function colourAt(page: Page, { x, y }: { x: number; y: number }) {
  return page
    .locator("canvas")
    .evaluate(
      (canvas: HTMLCanvasElement, [x, y]) =>
        canvas.getContext("2d")!.getImageData(x, y, 1, 1).data.join(),
      [x, y - 4],
    );
}

test("a click on the map leads along links, and back and forward retrace them", async ({
  page,
}) => {
  const problems = await open(page, sampleDump("console.log"));
  await expect(page.getByText(/the largest free run is 14\.\d KiB/)).toBeVisible();
  await page.locator("canvas").click({ position: cell(2) });
  await expect(title(page)).toHaveText("mapitems");
  const colours = await Promise.all([1, 8, 500, 1010].map((block) => colourAt(page, cell(block))));
  expect(new Set(colours).size, "storage, a class, free and in use").toBe(4);

  await table(page, "Facts").getByRole("row", { name: "Owner" }).getByRole("link").click();
  await expect(table(page, "Facts")).toContainText("outside the heap");
  await table(page, "Fields").getByRole("link", { name: "sessions" }).click();
  await expect(title(page)).toHaveText("sessions");
  await table(page, "Backrefs").getByRole("link", { name: "__main__" }).click();
  await expect(title(page)).toHaveText("__main__");

  await page.goBack();
  await expect(title(page)).toHaveText("sessions");
  await page.goBack();
  await page.goBack();
  await expect(title(page)).toHaveText("mapitems");
  await page.goForward();
  await page.goForward();
  await page.reload();
  await expect(title(page)).toHaveText("sessions");
  await page.getByRole("application").press("ArrowRight");
  await expect(table(page, "Facts")).toContainText("dict");
  expect(problems).toEqual([]);
});

test("a search finds an object, says why it is alive and shows it on the map", async ({ page }) => {
  await open(page, sampleDump("busy.json"));
  await search(page, "request 299");
  await table(page, "Search results").getByRole("link").click();
  await expect(page.locator(".object-expression")).toHaveText("sessions._cache[299].trail[0]");
  const address = await table(page, "Facts").locator("code").first().innerText();

  await page.getByRole("link", { name: "Show on the map" }).click();
  const map = page.getByRole("application");
  await expect.poll(() => map.evaluate((element) => element.scrollTop)).toBeGreaterThan(0);
  const { x, y } = cell(Number((BigInt(address) - 0x7f00fffff800n) / 32n));
  const scrolled = await map.evaluate((element) => element.scrollTop);
  const box = (await map.boundingBox())!;
  await page.mouse.move(box.x + x, box.y + y - scrolled);
  await expect(page.getByRole("tooltip")).toContainText(address);

  await page.goBack();
  await expect(page.getByRole("searchbox")).toHaveValue("request 299");
  await search(page, "no such thing");
  await expect(page.getByText("No object has that")).toBeVisible();
});

test("the retained tree leads to the cache, whose fields come a page at a time", async ({
  page,
}) => {
  await open(page, sampleDump("busy.json"));
  await page.getByRole("radio", { name: "Retained" }).check();
  await page.getByRole("treegrid").getByText("_cache").click();
  await expect(table(page, "Fields").getByRole("row")).toHaveCount(100);
  await page.getByRole("button", { name: "Show more" }).click();
  await expect(table(page, "Fields").getByRole("row")).toHaveCount(BUSY_SESSIONS);

  await page.getByRole("radio", { name: "Totals" }).check();
  await table(page, "Instances of").getByRole("link", { name: "sessions::Session" }).click();
  await expect(table(page, "Search results")).toContainText("300 objects");
});

test("text from a dump stays text, and only pointers with entries are links", async ({ page }) => {
  const dump = join(scratchDirectory(), "<img src=x>.json");
  const whole = readFileSync(sampleDump("2021.json"), "utf8");
  writeFileSync(dump, whole.slice(0, -10).replace("[", `[${JSON.stringify(HOSTILE)},`));
  const problems = await open(page, dump);
  await expect(page.getByRole("alert")).toContainText("the dump is cut at line");
  await page.getByRole("radio", { name: "Totals" }).check();
  await expect(page.getByText("Notice from the dump")).toContainText(HOSTILE);
  await search(page, "onerror");
  await expect(table(page, "Search results").locator("q")).toHaveText(HOSTILE);
  await table(page, "Search results").getByRole("row", { name: "list" }).getByRole("link").click();
  await expect(title(page)).toHaveText(HOSTILE);

  await search(page, "function");
  await table(page, "Search results").getByRole("link", { name: "pages" }).click();
  await expect(table(page, "Fields").getByRole("row", { name: "code_ptr" })).toContainText("0x7f");
  await expect(table(page, "Fields").getByRole("link")).toHaveCount(0);
  await expect(page.locator("img")).toHaveCount(0);
  await expect(page).toHaveTitle("<img src=x>.json · memtrace");
  expect(problems).toEqual([]);
});

test("a split heap from mem_info(1) shows what splits its free space, and has no references", async ({
  page,
}) => {
  const problems = await open(page, sampleDump("mem_info.log"));
  await expect(page.getByText("the largest free run is 9.38 KiB")).toBeVisible();
  await page.locator("canvas").click({ position: cell(200) });
  await expect(page.getByLabel("Selected object")).toContainText("boxed float, 32 B at 0x10001900");
  await page.getByText("Totals").click();
  await page.getByLabel("What splits the free space").getByRole("link").first().click();
  await expect(page.getByLabel("Selected object")).toContainText("anystr, 64 B at 0x20003c00");
  await expect(page.getByLabel("Selected object")).toContainText("has no references");
  expect(problems).toEqual([]);
});
