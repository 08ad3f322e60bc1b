// Types, members and leaked cycles, from a program that knows its own.
import { expect } from "@playwright/test";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { field, row, showView, test } from "../support/app";
import { memtrace, ROOT, scratchDirectory } from "../support/memtrace";

test("leaks go by type, and a cycle leads to a block of it", async ({ page, open }) => {
  const directory = scratchDirectory();
  const [program, trace] = [join(directory, "own_types"), join(directory, "types.memtrace")];
  execFileSync("gcc", ["-g", join(ROOT, "tests/programs/types/own_types.c"), "-o", program]);
  memtrace("record", "--snapshot", "exit", "-o", trace, "--", program);
  await open(["open", trace]);
  await showView(page, "Leaks");
  await field(page, "Group by").selectOption({ label: "Type/Line" });
  await expect(row(page, "item").first()).toContainText("48 B");
  await expect(field(page, "Cycles")).toContainText("53 B in 1 cycle of item.next -> item");
  await field(page, "Cycles").getByRole("link").click();
  await expect(page.getByRole("heading", { name: "item", exact: true })).toBeVisible();
  await expect(page.getByRole("rowheader", { name: ".next" }).first()).toBeVisible();
});
