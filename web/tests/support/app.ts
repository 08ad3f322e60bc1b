// What the tests of the UI share: its traces, and the ways to point at its parts.
import { expect, test as base, type Page } from "@playwright/test";
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { BUILD_DIR, memtrace, ROOT, scratchDirectory, startServer, type Server } from "./memtrace";

export const GAME = join(BUILD_DIR, "examples", "game");

let gameTrace: string | undefined;

/** Tests share it, so none may change it. */
export function game(): string {
  if (!gameTrace) {
    gameTrace = join(scratchDirectory(), "game.memtrace");
    memtrace("record", "--snapshot=exit", "-o", gameTrace, "--", GAME);
  }
  return gameTrace;
}

/** The trace of a script for tests/tools/make_trace.c. */
export function scripted(script: string, name = "run.memtrace"): string {
  const path = join(scratchDirectory(), name);
  execFileSync(join(BUILD_DIR, "tests", "make_trace"), [path], { input: script });
  return path;
}

/** That of a script in tests/programs/query. */
export function known(name: string): string {
  return scripted(readFileSync(join(ROOT, "tests/programs/query", `${name}.script`), "utf8"));
}

export function directoryWith(files: Record<string, string>): string {
  const directory = scratchDirectory();
  for (const [name, path] of Object.entries(files)) copyFileSync(path, join(directory, name));
  return directory;
}

type Fixtures = {
  /** Starts a server with these words, and shows its page with that fragment. */
  open: (words: string[], fragment?: string) => Promise<Server>;
};

/** Also fails a test whose page throws, breaks its policy or asks another host for anything. */
export const test = base.extend<Fixtures>({
  open: async ({ page }, use) => {
    const servers: Server[] = [];
    const troubles: string[] = [];
    page.on("pageerror", (error) => troubles.push(error.message));
    page.on(
      "console",
      (message) => /Content.Security/i.test(message.text()) && troubles.push(message.text()),
    );
    page.on(
      "request",
      (request) => new URL(request.url()).hostname === "127.0.0.1" || troubles.push(request.url()),
    );
    await use(async (words, fragment = "") => {
      const server = await startServer(...words);
      servers.push(server);
      await page.goto(`${server.url}#${fragment}`);
      return server;
    });
    for (const server of servers) await server.stop();
    expect(troubles).toEqual([]);
  },
});

export function row(page: Page, name: string) {
  return page.getByRole("row").filter({ has: page.getByText(name, { exact: true }) });
}

export function button(page: Page, name: string) {
  return page.getByRole("button", { name, exact: true });
}

export function field(page: Page, name: string) {
  return page.getByLabel(name, { exact: true });
}

export async function enter(page: Page, name: string, text: string): Promise<void> {
  await field(page, name).fill(text);
  await page.keyboard.press("Enter");
}

export async function showView(page: Page, name: string): Promise<void> {
  await page.getByRole("navigation", { name: "Views" }).getByRole("link", { name }).click();
}

export async function choose(page: Page, name: string): Promise<void> {
  await page.getByRole("radio", { name, exact: true }).check();
}

/** Checks what the timeline's orange line reads at a share of its width. */
export async function expectSelectedLine(page: Page, share: number, size: string): Promise<void> {
  const { width, height } = (await field(page, "Cursor").boundingBox())!;
  await field(page, "Cursor").hover({ position: { x: share * width, y: height / 2 } });
  await expect(page.locator(".reading", { hasText: "Selected" })).toHaveText(`Selected${size}`);
}

/** Drags along the timeline, between shares of its width. */
export async function drag(page: Page, from: number, to: number): Promise<void> {
  const { x, y, width, height } = (await field(page, "Cursor").boundingBox())!;
  await page.mouse.move(x + from * width, y + height / 3);
  await page.mouse.down();
  await page.mouse.move(x + to * width, y + height / 3, { steps: 5 });
  await page.mouse.up();
}

/** How many pixels of the canvas are clearly reddish, and how many bluish. */
export function hues(page: Page, selector: string) {
  return page.locator(selector).evaluate((canvas: HTMLCanvasElement) => {
    const { data } = canvas.getContext("2d")!.getImageData(0, 0, canvas.width, canvas.height);
    const counts = { red: 0, blue: 0 };
    for (let i = 0; i < data.length; i += 4) {
      if (data[i] > data[i + 2] + 60) counts.red++;
      if (data[i + 2] > data[i] + 60) counts.blue++;
    }
    return counts;
  });
}
