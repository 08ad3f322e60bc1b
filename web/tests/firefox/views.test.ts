// Each view shows its answer for the example game.
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { game } from "../support/app";
import { expectText, test } from "../support/firefox";
import { scratchDirectory, startServer, type Server } from "../support/memtrace";

const VIEWS: [fragment: string, text: string][] = [
  ["view=overview", "cache_tile_name"],
  ["view=compare&display=table", "do not differ at their ends"],
  ["view=heap&by=function", "3.25 MiB"],
  ["view=delta&from=Level+1+start&to=Level+1+unloaded", "387 KiB"],
  ["view=allocations&by=function", "add_component"],
  ["view=leaks&by=function&select=Everything&details=blocks", "Leaked: "],
  ["view=objects", "(unreachable)"],
  ["view=fragmentation&at=Level+1+unloaded", "253 KiB"],
  ["view=rss", "resident in the sample at"],
  ["view=replay", "makes this run's calls again"],
  ["view=findings", "defeat_boss"],
  ["view=address&address=0&size=0xffffffffffff", "History of this address"],
  ["page=options", "Hidden symbols"],
];

let server: Server;

test.beforeAll(async () => {
  const copy = join(scratchDirectory(), "copy.memtrace");
  copyFileSync(game(), copy);
  server = await startServer("open", game(), copy);
});
test.afterAll(() => server.stop());

test("every view shows its answer", async ({ tab }) => {
  await tab.goto(server.url);
  await expectText(tab, "main", "copy.memtrace");
  for (const [fragment, text] of VIEWS) {
    await test.step(fragment, async () => {
      await tab.evaluate((it) => (location.hash = `trace=game.memtrace&${it}`), fragment);
      // The current tab tells the new view from the last, which may have the same words.
      const [key, name] = fragment.split("&")[0].split("=");
      if (key === "view") await tab.waitForSelector(`[aria-current=page][href*="view=${name}"]`);
      await expectText(tab, "main", text);
    });
  }
});
