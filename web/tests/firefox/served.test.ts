import { game } from "../support/app";
import { expectText, test } from "../support/firefox";
import { startServer } from "../support/memtrace";

test("the server's page opens a trace", async ({ tab }) => {
  const server = await startServer("open", game());
  await tab.goto(server.url);
  await expectText(tab, "h1", "game.memtrace");
  await expectText(tab, "main", "game.c:");
  await server.stop();
});
