// Debian's Firefox, through puppeteer-core: Playwright can drive only its own build of Firefox.
// Such tests go in tests/firefox.
import { expect, test as base } from "@playwright/test";
import puppeteer, { type Browser, type Page } from "puppeteer-core";
import { findProgram } from "../../tools/chromium.js";
import { scratchDirectory } from "./memtrace";

// A limit for a busy machine; nothing waits this long unless it fails.
const TIMEOUT_MS = 60_000;

export function launchFirefox(): Promise<Browser> {
  return puppeteer.launch({
    browser: "firefox",
    executablePath: process.env.MEMTRACE_FIREFOX ?? findProgram(["firefox-esr", "firefox"]),
    defaultViewport: { width: 1280, height: 720 },
    env: { ...process.env, HOME: scratchDirectory() },
    timeout: TIMEOUT_MS,
  });
}

/** `tab` is a new page of the one Firefox that all tests share. A test fails if that page throws. */
export const test = base.extend<{ tab: Page }, { firefox: Browser }>({
  firefox: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads the pattern.
    async ({}, use) => {
      const firefox = await launchFirefox();
      await use(firefox);
      await firefox.close();
    },
    { scope: "worker" },
  ],
  tab: async ({ firefox }, use) => {
    const tab = await firefox.newPage();
    const troubles: string[] = [];
    tab.setDefaultTimeout(TIMEOUT_MS);
    tab.on("pageerror", (error) => troubles.push(String(error)));
    await use(tab);
    await tab.close();
    expect(troubles).toEqual([]);
  },
});

/** Waits until the first element that matches shows the text. */
export async function expectText(tab: Page, selector: string, text: string): Promise<void> {
  const shown = () =>
    tab.evaluate((it) => document.querySelector<HTMLElement>(it)?.innerText ?? "", selector);
  await expect.poll(shown, { timeout: TIMEOUT_MS }).toContain(text);
}
