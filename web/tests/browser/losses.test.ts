// Nothing is lost: not an answer, a dropped file or an edit.
import { expect } from "@playwright/test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { button, enter, field, known, row, scripted, test } from "../support/app";
import { ROOT, scratchDirectory } from "../support/memtrace";

test("a dropped request is told of, and asked again", async ({ page, open }) => {
  await open(["open", known("game")], "view=heap&at=2.5");
  await expect(row(page, "Everything")).toContainText("31 B");
  await page.route(/\/heap\?/, (route) => route.abort());
  await enter(page, "Time", "1.5");
  await expect(page.locator(".banner")).toContainText("out of date");
  await page.unrouteAll();
  await expect(row(page, "Everything")).toContainText("15 B");
  await expect(page.locator(".banner")).toHaveCount(0);
});

test("a wrong token gets a page, and a bad file does not stop a drop", async ({ page, open }) => {
  const directory = scratchDirectory();
  const { url } = await open(["open", directory]);
  const files = [scripted("at 1", "a"), join(ROOT, "LICENSE"), scripted("at 1", "b")];
  await page.locator("[type=file]").setInputFiles(files);
  await expect(page.getByText("Added 2 of 3 files")).toBeVisible();
  await expect(page.getByRole("alert")).toContainText("LICENSE is neither");
  expect(readdirSync(directory)).toEqual(["a", "b"]);

  await page.goto(`${url}0`);
  await expect(page.getByRole("heading")).toHaveText("This address does not open memtrace");
});

test("options keep unsaved edits, others' changes, and out what would stop serve", async ({
  page,
  open,
}) => {
  const { url } = await open(["open", scratchDirectory()], "page=options");
  const option = (key: string) => url.replace("/?", `/api/options/${key}?`);
  const saved = async (key: string): Promise<unknown> =>
    (await page.request.get(option(key))).json();
  await page.getByLabel("Symbol paths").fill("/mine");
  await field(page, "Sysroot").fill("/my-root");
  await page.getByLabel("Address of this page").fill("127.0.0.1:99999");
  await page.getByRole("link", { name: "Traces" }).click();
  await page.getByRole("link", { name: "Options (not saved)" }).click();
  await expect(page.getByLabel("Symbol paths")).toHaveValue("/mine");

  await page.request.put(option("SymbolPaths"), { data: '["/theirs"]' });
  await page.request.put(option("Sysroot"), { data: "/their-root" });
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toHaveText([
    /Sysroot was changed to "\/their-root"/,
    /HttpAddress cannot be/,
  ]);
  expect(await saved("SymbolPaths")).toEqual(["/mine", "/theirs"]);
  expect([await saved("Sysroot"), await saved("HttpAddress")]).toEqual(["/their-root", ""]);
  await expect(field(page, "Sysroot")).toHaveValue("/my-root");

  const question = page.waitForEvent("dialog");
  await page.close({ runBeforeUnload: true });
  expect((await question).type()).toBe("beforeunload");
  await (await question).accept();
});
