// What the timeline and the flame graph draw.
import { expect } from "@playwright/test";
import { field, game, hues, test } from "../support/app";

test("the timeline stacks the top sites, and the URL keeps that", async ({ page, open }) => {
  await open(["open", game()], "view=heap");
  await field(page, "Split the timeline into").selectOption("Top sites");
  await page.reload();
  await expect(field(page, "Lines").getByRole("button").nth(1)).toHaveText(
    /^load_asset game\.c:\d+$/,
  );
  const [labels, plot] = await Promise.all([
    page.locator(".size-axis span").first().boundingBox(),
    field(page, "Cursor").boundingBox(),
  ]);
  expect(labels!.x + labels!.width).toBeLessThanOrEqual(plot!.x);
});

test("a flame graph folds its first chain until it is clicked, and colours own code", async ({
  page,
  open,
}) => {
  await open(["open", game()], "view=heap&display=flame&in=load_asset");
  const rows = page.locator(".flame-scroller > div");
  const height = (count: number) => new RegExp(`height: ${19 * count}px`);
  await expect(rows).toHaveAttribute("style", height(3));
  await expect.poll(async () => (await hues(page, ".flame canvas")).red).toBeGreaterThan(1000);
  await page.getByRole("application").click({ position: { x: 100, y: 28 } });
  await expect(rows).toHaveAttribute("style", height(7));
});
