// The object views in the main UI, where each answer comes over HTTP.
import { expect, test } from "@playwright/test";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sampleDump } from "../support/dumps";
import { memtrace, scratchDirectory, startServer } from "../support/memtrace";

const PROGRAM = `
#include <stdlib.h>
void **table;
void *make_entry(void) { return malloc(1000); }
int main(void) { table = calloc(4, 8); table[3] = make_entry(); }`;

test("a dump's retained tree opens past the rows that came at first", async ({ page }) => {
  const server = await startServer("open", sampleDump("current.json"));
  await page.goto(server.url);
  await page.getByRole("radio", { name: "Retained" }).check();
  const tree = page.getByRole("treegrid");
  await tree.getByText("trail").dblclick();
  await tree.getByText("anystr").click();
  await expect(page.locator(".object-expression")).toHaveText("sessions._cache[0].trail[0]");
  await page.goBack();
  await expect(page.locator(".object-expression")).toHaveText("sessions._cache[0].trail");
  await server.stop();
});

test("a snapshot's block shows its root and its allocation stack", async ({ page }) => {
  const program = join(scratchDirectory(), "program");
  execFileSync("gcc", ["-g", "-x", "c", "-", "-o", program], { input: PROGRAM });
  memtrace("record", "--snapshot=exit", "-o", `${program}.memtrace`, program);
  const server = await startServer("open", `${program}.memtrace`);
  await page.goto(`${server.url}#trace=program.memtrace&view=objects`);
  await page.getByRole("searchbox", { name: "Search objects" }).fill("make_entry");
  await page.getByRole("table", { name: "Search results" }).getByRole("link").click();
  await expect(page.locator(".object-expression")).toHaveText("table -> main+0x18 -> make_entry");
  const frames = page.getByRole("list", { name: "Allocation stack" }).getByRole("listitem");
  await expect(frames).toHaveText([/^make_entry /, /^main /]);
  await page.getByRole("link", { name: "Show on the map" }).click();
  await expect(page.getByRole("list", { name: "Legend" })).toContainText("make_entry");
  await server.stop();
});

test("a log's other dumps can be chosen", async ({ page }) => {
  const log = join(scratchDirectory(), "two.log");
  const dumps = ["chain.json", "current.json"].map((name) => readFileSync(sampleDump(name)));
  writeFileSync(log, Buffer.concat(dumps));
  const server = await startServer("open", log);
  await page.goto(server.url);
  await expect(page.getByText("holds 2 dumps")).toBeVisible();
  await page.getByRole("combobox", { name: "Dump" }).selectOption("1");
  await expect(page.getByText("in 62 objects")).toBeVisible();
  await server.stop();
});
