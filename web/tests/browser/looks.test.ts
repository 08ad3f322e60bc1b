// What is on the screen can be read, also in a small window.
import { expect } from "@playwright/test";
import { field, game, GAME, known, row, showView, test } from "../support/app";
import { memtrace, scratchDirectory } from "../support/memtrace";

/** Runs in the page. Lists the controls and cards that leave the window, or lie on another. */
function misplaced(): string[] {
  const parts = [
    ...document.querySelectorAll(
      ":is(.toolbar, .timeline-bar, .legend, .tab-group, .overview, .details > header) > *",
    ),
  ];
  return parts.flatMap((part) => {
    const box = part.getBoundingClientRect();
    const overlaps = (other: Element) => {
      const { left, right, top, bottom } = other.getBoundingClientRect();
      const isSibling = other !== part && other.parentElement === part.parentElement;
      const across = Math.min(right, box.right) - Math.max(left, box.left);
      return isSibling && across > 1 && Math.min(bottom, box.bottom) - Math.max(top, box.top) > 1;
    };
    const spills = part.matches(".card") && part.scrollHeight > part.clientHeight + 1;
    return box.right > innerWidth || spills || parts.some(overlaps) ? [part.outerHTML] : [];
  });
}

test("nothing overlaps at 1024 pixels, and an empty card takes one line", async ({
  page,
  open,
}) => {
  await page.setViewportSize({ width: 1024, height: 600 });
  await open(["open", game()], "from=Level+1+start&to=Level+2+start");
  const empty = field(page, "Temporary allocations");
  await expect(empty).toContainText("No block was freed");
  await expect(page.locator("[aria-busy=true]")).toHaveCount(0);
  expect((await empty.boundingBox())!.height).toBeLessThan(40);
  expect(await page.evaluate(misplaced)).toEqual([]);
  const answers = {
    Delta: page.getByRole("treegrid", { name: "Delta" }),
    Fragmentation: page.getByRole("treegrid", { name: "Blame" }),
    RSS: page.getByRole("complementary", { name: "Resident memory" }),
  };
  for (const [view, answer] of Object.entries(answers)) {
    await showView(page, view);
    await expect(answer).toBeVisible();
    expect(await page.evaluate(misplaced), view).toEqual([]);
  }
});

test("a row's stack has its frames, and its heap and asset apart", async ({ page, open }) => {
  const path = ["Everything", "malloc", ".wav", "sounds", "step.wav", "worker", "load_level"];
  const state = `view=heap&at=2.5&by=heap,asset-type,asset-path,stack&select=${path.join("&select=")}`;
  await open(["open", known("game")], state);
  await expect(row(page, "load_level")).toBeVisible();
  const stack = page.getByRole("group", { name: "Stack" });
  await expect(stack).toContainText("In malloc › .wav › sounds › step.wav");
  await expect(stack.getByRole("listitem")).toHaveText([/^load_level/, /^worker/, /^read_file/]);
});

test("a view that the trace cannot answer says how to get it", async ({ page, open }) => {
  const trace = `${scratchDirectory()}/sampled.memtrace`;
  memtrace("record", "--sample=4k", "-o", trace, "--", GAME);
  await open(["open", trace]);
  const dimmed = [
    "Compare",
    "Leaks",
    "Objects",
    "Fragmentation",
    "RSS",
    "Replay",
    "Findings",
    "Address search",
  ];
  await expect(page.locator(".tabs .unanswerable")).toHaveText(dimmed);
  await showView(page, "Fragmentation");
  await expect(page.locator(".notice")).toContainText("Record without --sample");
});
