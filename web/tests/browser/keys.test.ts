// Keys, Back, and what the URL holds.
import { expect } from "@playwright/test";
import { button, choose, field, known, row, scripted, test } from "../support/app";

test("Back undoes a search, in the tree and in its box", async ({ page, open }) => {
  await open(["open", known("game")], "view=heap&at=2.5");
  await expect(row(page, "Everything")).toContainText("31 B");
  await field(page, "Search").fill("textures");
  await expect(row(page, "Everything")).toContainText("12 B");
  await field(page, "Search").fill("io.c");
  await expect(page.locator("mark")).toHaveText("io.c");
  await page.goBack();
  await expect(row(page, "Everything")).toContainText("31 B");
  await expect(field(page, "Search")).toHaveValue("");
});

test("the arrows scrub after a click on a control, and at the deepest zoom", async ({
  page,
  open,
}) => {
  await open(
    ["open", known("game")],
    "view=allocations&at=2&zoom=2..2.00001&sort=name&reversed=true",
  );
  await choose(page, "Temporary");
  await expect(page.getByRole("columnheader", { name: "Blocks" })).toHaveAttribute(
    "aria-sort",
    "descending",
  );
  await page.keyboard.press("ArrowRight");
  await expect(field(page, "Time")).toHaveValue("2.000001 s");
  await expect(page.getByRole("radio", { name: "Temporary" })).toBeChecked();
  await field(page, "Cursor").press("ArrowRight");
  await expect(field(page, "Time")).toHaveValue("2.000002 s");

  // Whoever comes by Tab still has the arrows for the control.
  await page.getByRole("radio", { name: "Temporary" }).focus();
  for (const key of ["Tab", "Shift+Tab", "ArrowRight"]) await page.keyboard.press(key);
  await expect(page.getByRole("radio", { name: "Realloc chains" })).toBeChecked();
});

test("a short link holds a deep selection and the hidden lines", async ({ page, open }) => {
  const frames = Array.from({ length: 200 }, (_, i) => `${"long_name_".repeat(20)}${i}`);
  const script = `thread 1 t\nstack ${frames.join(" ")} innermost\nmalloc 16 8\nat 1`;
  const path = ["Everything", ...frames].map((name) => `select=${name}`).join("&");
  await open(["open", scripted(script)], `view=heap&by=stack&${path}&select=innermost`);
  await row(page, "innermost").click();
  await button(page, "malloc").click();
  await expect(page).toHaveURL(/off=malloc/);
  expect(page.url().length).toBeLessThan(4000);
  await page.reload();
  await expect(row(page, "innermost")).toHaveAttribute("aria-selected", "true");
  await expect(button(page, "malloc")).toHaveAttribute("aria-pressed", "false");
});
