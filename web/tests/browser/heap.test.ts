// The timeline and the trees, on a run in which each size is a different power of two.
import { expect, type Page } from "@playwright/test";
import {
  button,
  drag,
  enter,
  field,
  hues,
  known,
  row,
  scripted,
  showView,
  test,
} from "../support/app";

const names = (page: Page) => page.locator(".tree-name > [title]:nth-child(2)");

test("open rows, order and selection survive scrubbing, a reload and Back", async ({
  page,
  open,
}) => {
  await open(["open", known("game")], "view=heap&at=2.5");
  await expect(row(page, "Everything")).toContainText("31 B");
  await row(page, "main").dblclick();
  await row(page, "init").click();
  await button(page, "Name").click();
  const check = async (total: string) => {
    await expect(row(page, "Everything")).toContainText(total);
    await expect(row(page, "init")).toHaveAttribute("aria-selected", "true");
    await expect(page.getByRole("columnheader", { name: "Name" })).toHaveAttribute(
      "aria-sort",
      "ascending",
    );
  };
  await check("31 B");
  await drag(page, 0.9, 0.2);
  await check("139 B");
  await expect(names(page)).toHaveText([
    "Everything",
    "malloc",
    "main",
    "init",
    "line 20",
    "line 21",
    "read_file",
    "worker",
    "load_level",
    /Pool<…>::grow/,
  ]);
  await expect(page).toHaveURL(/at=3[56]\./);
  await page.reload();
  await check("139 B");
  await page.goBack();
  await check("31 B");
});

test("the cursor goes by typed times, marks, frames and keys, and the view zooms", async ({
  page,
  open,
}) => {
  await open(["open", known("game")], "view=heap");
  const isAt = (seconds: string) => expect(field(page, "Time")).toHaveValue(`${seconds} s`);
  await enter(page, "Time", "1500ms");
  await isAt("1.500000");
  await expect(row(page, "Everything")).toContainText("15 B");
  await field(page, "Cursor").focus();
  for (const key of ["]", "]"]) await page.keyboard.press(key);
  await expect(field(page, "Jump to")).toHaveValue("mark#2:Level start");
  await isAt("5.000000");
  await button(page, "Previous frame").click();
  await isAt("3.001000");
  await page.keyboard.press(".");
  await expect(field(page, "Frame")).toHaveText("frame 3");
  await field(page, "Cursor").press("ArrowRight");
  await isAt("7.900000");

  await page.keyboard.press("w");
  await expect(page).toHaveURL(/zoom=3\.95.*\.\.93\.95/);
  await button(page, "Fit").click();
  await enter(page, "Time", "Level 9");
  await expect(page.getByRole("alert")).toContainText('no mark called "Level 9"');
});

test("a dragged range is a delta, as what was kept or as net growth", async ({ page, open }) => {
  await open(["open", known("game")]);
  await page.keyboard.down("Shift");
  await drag(page, 3.5 / 180, 0.2);
  await page.keyboard.up("Shift");
  await field(page, "Range").getByRole("link", { name: "Delta" }).click();
  await expect(row(page, "Everything")).toContainText("128 B");
  await page.getByRole("radio", { name: "Net growth" }).check();
  await expect(row(page, "Everything")).toContainText("+108 B");
  await expect(row(page, "worker")).toContainText("−20 B");
});

test("axes, search, filters and hidden frames shape the tree", async ({ page, open }) => {
  await open(["open", known("game")], "view=heap&at=2.5");
  await field(page, "Group by").selectOption("Custom axes…");
  await page.getByRole("dialog").getByRole("textbox").fill("scope:level");
  await button(page, "function").click();
  await button(page, "Apply").click();
  await expect(names(page)).toHaveText(["Everything", "one", "read_file", "(no level)"]);

  await field(page, "Group by").selectOption("Heap/Stack");
  await field(page, "Search").fill("READ_");
  await expect(page.locator("mark")).toHaveText("read_");
  await expect(row(page, "Everything")).toContainText("16 B");
  await row(page, "load_level").click({ button: "right" });
  await page.getByRole("menuitem", { name: "Hide this frame", exact: true }).click();
  await expect(names(page)).toHaveText(["Everything", "malloc", "worker", "read_file"]);

  await button(page, "Filters…").click();
  await field(page, "At most").fill("8");
  await button(page, "Apply").click();
  await expect(page.getByText("Nothing here passes")).toBeVisible();
  await button(page, "Remove max-size: 8").click();
  await expect(row(page, "read_file")).toBeVisible();
});

test("the table and the flame graph work by keyboard", async ({ page, open }) => {
  await open(["open", known("game")], "view=heap&at=2.5&open=");
  await field(page, "Live blocks").focus();
  for (const key of ["ArrowDown", "ArrowDown", "ArrowRight"]) await page.keyboard.press(key);
  await expect(names(page)).toHaveText(["Everything", "malloc", "worker", "main"]);
  await page.keyboard.press("End");
  await expect(field(page, "Selected row").getByRole("heading").first()).toHaveText("main");

  await page.getByRole("radio", { name: "Flame graph" }).check();
  const flame = page.getByRole("application");
  await flame.press("ArrowRight");
  await expect(field(page, "Selected row")).toContainText("28 B in 3 blocks");
  await flame.press("Enter");
  await expect(flame).toHaveAccessibleName(/28 B in 3 blocks/);
  await field(page, "Zoomed into").getByRole("button", { name: "Everything" }).click();
  await expect(flame).toHaveAccessibleName(/31 B in 5 blocks/);
  await page.keyboard.press("Escape");
  await flame.dblclick({ position: { x: 1200, y: 48 } });
  await expect(flame).toHaveAccessibleName(/28 B in 3 blocks/);
});

test("long lists keep few rows in the page, and reach their end", async ({ page, open }) => {
  const lines = Array.from(
    { length: 3000 },
    (_, i) => `stack f${i}\nmalloc ${16 * (i + 1)} ${1 + (i % 16)}`,
  );
  await open(
    ["open", scripted(`thread 1 main\n${lines.join("\n")}\nat 1\n`)],
    "view=heap&by=function&at=end",
  );
  await field(page, "Live blocks").press("End");
  await expect(row(page, "(other)")).toContainText("2,800");
  await button(page, "Show more rows").click();
  await expect(field(page, "Live blocks")).toHaveAttribute("aria-rowcount", "803");

  await showView(page, "Address search");
  await enter(page, "Size", "1M");
  await enter(page, "Address", "0");
  await field(page, "Blocks").press("End");
  await expect(field(page, "Allocated")).toContainText("f2999");
  expect(await page.getByRole("row").count()).toBeLessThan(40);
});

test("two runs compare in red and blue", async ({ page, open }) => {
  const run = (a: number, b: number, name: string) =>
    scripted(
      `thread 1 main\nstack main a\nmalloc 0x1000 ${a}\nstack main b\nmalloc 0x9000 ${b}\nstack main same\nmalloc 0x20000 5\nat 1\n`,
      name,
    );
  await open(["open", run(100, 700, "old"), run(900, 300, "new")], "trace=new");
  await showView(page, "Compare");
  await expect(page.getByRole("application")).toHaveAccessibleName(/\+400 B/);
  const { red, blue } = await hues(page, ".flame canvas");
  expect(blue).toBeGreaterThan(2000);
  expect(red).toBeGreaterThan(blue);
  await page.getByRole("radio", { name: "Table" }).check();
  await expect(names(page)).toHaveText(["Everything", "malloc", "main", "a", "b"]);
  await page.getByRole("link", { name: "Swap" }).click();
  await expect(row(page, "a")).toContainText("−800 B");
  await page.getByRole("radio", { name: "Allocations made" }).check();
  await expect(page.getByRole("columnheader", { name: "Blocks" })).toHaveAttribute(
    "aria-sort",
    "descending",
  );
  await expect(row(page, "a").getByRole("gridcell").nth(3)).toHaveText("0");
});

test("the banner has the warnings of the view that is shown, and of no other", async ({
  page,
  open,
}) => {
  await open(["open", known("game")]);
  await showView(page, "Heap");
  await expect(button(page, "malloc")).toBeVisible();
  await expect(page.locator(".banner")).toHaveCount(0);
  await page.evaluate(() => (location.hash += "&in=absent"));
  await expect(page.locator(".banner")).toContainText("absent");
  await page.goBack();
  await expect(page.locator(".banner")).toHaveCount(0);
});

test("lost events, findings and a missing snapshot are all told of", async ({ page, open }) => {
  await open(["open", known("troubles")]);
  await expect(page.locator(".banner")).toContainText("1,234");
  const { width, height } = (await field(page, "Cursor").boundingBox())!;
  await expect(button(page, "malloc")).toBeVisible();
  await field(page, "Cursor").click({ position: { x: (width * 5) / 11, y: height - 22 } });
  await expect(field(page, "Called")).toContainText("free_wild");
  await showView(page, "Leaks");
  await expect(page.getByText("--snapshot exit")).toBeVisible();
});

test("names from a trace stay text everywhere", async ({ page, open }) => {
  const hostile = "<img src=x onerror=document.title=1>&amp;\"'#?";
  const word = encodeURIComponent(hostile);
  const script = `command ${word}\nthread 1 ${word}\nheap ${word}\nscope asset=${word}\nmark ${word}\nstack ${word}%FF,${word},1\nmalloc 0x1000 8\nfree 0x2000\nat 1\n`;
  await open(["open", scripted(script, hostile)], "details=blocks");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(hostile);
  await field(page, "At the peak").getByRole("link", { name: hostile }).click();
  await page.getByRole("radio", { name: "Blocks" }).check();
  await expect(field(page, "Block")).toContainText(`8 B in ${hostile}`);
  await field(page, "Jump to").selectOption({ label: hostile });
  await expect(page.getByText("Nothing is live")).toBeVisible();
  for (const view of ["Fragmentation", "Findings"]) {
    await showView(page, view);
    await expect(page.locator(".answer").first()).toContainText(hostile);
    await expect(page.locator("img")).toHaveCount(0);
  }
  await expect(page).toHaveTitle(`${hostile} · memtrace`);
});

test("the overview counts the bytes of a nested heap once", async ({ page, open }) => {
  await open(["open", known("game")]);
  await expect(field(page, "At the peak")).toContainText("5.14 KiB (5.39 KiB with nested heaps)");
  await expect(field(page, "Live at the end")).toContainText("4.13 KiB (4.38 KiB with nested");
});
