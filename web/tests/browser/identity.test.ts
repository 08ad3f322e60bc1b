// Things are known by identity, and not by a pattern, an address or a position.
import { expect, type Page } from "@playwright/test";
import { readdirSync } from "node:fs";
import {
  button,
  choose,
  directoryWith,
  enter,
  field,
  known,
  row,
  scripted,
  test,
} from "../support/app";
import { scratchDirectory } from "../support/memtrace";
import { lookAlikes, scriptedProgram } from "../support/programs";

async function fromMenu(page: Page, name: string, item: string) {
  await row(page, name).click({ button: "right" });
  await page.getByRole("menuitem", { name: item, exact: true }).click();
}

test("a row's menu acts on that frame alone", async ({ page, open }) => {
  const functions = ["make(char*)", "make(char**)", "operator*", "operator*="];
  const blocks = functions.map((name, i) => `stack main ${name}\nmalloc ${4096 << i} ${1 << i}`);
  await open(["open", scripted(`thread 1 t\n${blocks.join("\n")}\nat 1`)], "view=heap&by=function");
  await fromMenu(page, "operator*", "Hide this frame");
  await expect(row(page, "main")).toContainText("4 B");
  await expect(row(page, "operator*=")).toContainText("8 B");
  await fromMenu(page, "make(char*)", "Keep only stacks through it");
  await expect(row(page, "Everything").getByRole("gridcell").nth(1)).toHaveText("1 B");
});

test("a mark is told from one that is named like its repeat", async ({ page, open }) => {
  const marks = ["bug", "bug#2", "bug"].map(
    (name, i) => `at ${i}\nmalloc ${16 << i} ${1 << i}\nmark ${name}`,
  );
  await open(["open", scripted(`thread 1 t\n${marks.join("\n")}\nat 4`)], "view=heap");
  await field(page, "Jump to").selectOption({ label: "bug#2" });
  await expect(row(page, "Everything")).toContainText("3 B");
  await field(page, "Jump to").selectOption({ label: "bug (2)" });
  await expect(row(page, "Everything")).toContainText("7 B");
});

test("the selected block stays as the cursor moves, and after a reload", async ({ page, open }) => {
  await open(["open", known("game")], "view=heap&at=2.5&select=Everything&details=blocks");
  await field(page, "Blocks").getByText("0x3000").click();
  await expect(field(page, "Block")).toContainText("0x3000: 4 B");
  await enter(page, "Time", "6.5"); // By then, the address is that of a block of 64 B.
  await expect(page.getByText("The selected block is not among these")).toBeVisible();
  await expect(field(page, "Block")).toContainText("0x3000: 4 B");
  await page.reload();
  await expect(field(page, "Block")).toContainText("0x3000: 4 B");
});

test("a pool and its first block each open, and a total lists its own objects", async ({
  page,
  open,
}) => {
  await open(["open", lookAlikes()], "view=heap&at=end&by=function&details=blocks");
  const stack = field(page, "Allocation stack");
  for (const site of ["carve", "make_pool"]) {
    await row(page, site).click();
    await expect(field(page, "Allocated")).toContainText(site);
    await page.getByRole("link", { name: "What holds it" }).click();
    await expect(stack).toContainText(site);
    if (site === "carve") await page.goBack();
  }

  const results = field(page, "Search results");
  await field(page, "Search objects").fill("item_lists"); // A global.
  await expect(results).toContainText("3 objects");
  await choose(page, "Totals");
  await page.getByRole("link", { name: "make_item", exact: true }).click();
  await expect(results).toContainText("700 objects");
  await button(page, "Show more").click();
  await expect(page).toHaveURL(/rows=600/);
  await page.reload();
  await expect(page.getByText("600 of 700")).toBeVisible();
});

test("Stop ends the selected recording, once, whatever has arrived since", async ({
  page,
  open,
}) => {
  await open(["serve", "--dir", scratchDirectory(), "--listen=127.0.0.1:0"]);
  const collector = (await page.getByText("memtrace record --connect").innerText()).split(" ")[3];
  const programs = [scriptedProgram(), scriptedProgram()];
  const stops: string[] = [];
  page.on("request", (request) => request.url().includes("/stop") && stops.push(request.url()));
  try {
    programs[0].stdin.write(`connect 1 :${collector}\nflush\n`);
    const first = await row(page, "recording").getByRole("link").innerText();
    programs[1].stdin.write(`connect 1 :${collector}\nflush\n`);
    await expect(row(page, "recording")).toHaveCount(2);
    await button(page, "Stop").dblclick();
    await expect(row(page, first)).toContainText("stopped");
    await expect(row(page, "recording")).toHaveCount(1);
    expect(stops).toHaveLength(1);
  } finally {
    for (const program of programs) program.kill("SIGKILL");
  }
});

test("a double click deletes one trace, and selects no other", async ({ page, open }) => {
  const directory = directoryWith({ a: known("game"), b: known("game") });
  await open(["open", directory]);
  await row(page, "b").getByText("game").click();
  await button(page, "Delete…").dblclick();
  await button(page, "Delete").dblclick();
  await expect(row(page, "b")).toHaveCount(0);
  await expect(button(page, "Delete…")).toBeDisabled();
  await expect(page.getByRole("alert")).toHaveCount(0);
  expect(readdirSync(directory)).toEqual(["a"]);
});

test("the source is the row's own file, of the many that have such a function", async ({
  page,
  open,
}) => {
  const files = ["a", "b", "c", "d", "small"];
  const blocks = files.map(
    (name, i) => `stack <module>,${name}.py,7\nmalloc ${4096 << i} ${50 - i}`,
  );
  await open(
    ["open", scripted(`thread 1 t\n${blocks.join("\n")}\nat 1`)],
    "view=heap&by=line&details=source",
  );
  await row(page, "small.py:7").click();
  await expect(field(page, "small.py").locator("tr[aria-current]")).toContainText("46 B");
});
