// Times the UI in Chromium for bench/ui.py and bench/viewer.py, and prints the figures as JSON.
// usage: node tools/measure.js first-view|scrub URL [FILE_TO_DROP]
import { chromium } from "@playwright/test";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { launchOptions } from "./chromium.js";

const STEPS = 40;
const DRAG_MOVES = 120;

// Runs in the page. Each time is taken once the frame with the change has been produced.
function installProbes() {
  const afterFrame = (then) =>
    requestAnimationFrame(() => setTimeout(() => then(performance.now())));
  const answer = () => document.querySelector(".answer");
  const hasContent = () => document.querySelector("[aria-level='3'], .flame canvas, .card li");
  const when = (isReady) =>
    new Promise((resolve) => {
      const observer = new MutationObserver(() => {
        if (!isReady()) return;
        observer.disconnect();
        afterFrame(resolve);
      });
      observer.observe(document, { subtree: true, childList: true, attributes: true });
    });
  window.firstView = when(() => hasContent() && document.querySelector(".legend button"));
  window.timeNextStep = () => {
    const before = answer().dataset.at;
    const moved = new Promise((resolve) =>
      addEventListener("pointermove", () => resolve(performance.now()), {
        once: true,
        capture: true,
      }),
    );
    const shown = when(() => answer().dataset.at !== before && answer().ariaBusy === "false");
    window.step = Promise.all([moved, shown]).then(([from, to]) => to - from);
  };
  window.countBlanks = () => {
    window.blanks = 0;
    const count = () => (window.blanks += hasContent() ? 0 : 1);
    new MutationObserver(count).observe(document, { subtree: true, childList: true });
  };
}

// Runs in the page, since moves that come from outside wait for a frame each.
async function dragQuickly(plot, moves) {
  const { x, width } = plot.getBoundingClientRect();
  for (let move = 0; move < moves; move++) {
    const clientX = x + width * (0.1 + (0.89 * move) / moves);
    plot.dispatchEvent(new PointerEvent("pointermove", { clientX }));
    await new Promise((resolve) => setTimeout(resolve, 4));
  }
}

async function scrub(page) {
  const box = await page.getByRole("slider", { name: "Cursor" }).boundingBox();
  // The run's first tenth may hold nothing to show.
  const moveTo = (share) =>
    page.mouse.move(box.x + box.width * (0.1 + 0.89 * share), box.y + box.height / 2);
  const settled = () => page.locator(".answer[aria-busy=false]").waitFor();
  await moveTo(0.5);
  await page.mouse.down();
  await settled();
  await page.evaluate(() => window.countBlanks());
  const steps = [];
  for (let step = 1; step <= STEPS; step++) {
    await page.evaluate(() => window.timeNextStep());
    // The golden ratio spreads the steps evenly, each far from the last.
    await moveTo((step * 0.618034) % 1);
    steps.push(await page.evaluate(() => window.step));
  }
  let requests = 0;
  page.on("request", (request) => (requests += request.url().includes("/heap?") ? 1 : 0));
  await page.getByRole("slider", { name: "Cursor" }).evaluate(dragQuickly, DRAG_MOVES);
  await page.mouse.up();
  await settled();

  const session = await page.context().newCDPSession(page);
  await session.send("HeapProfiler.collectGarbage");
  const { usedSize } = await session.send("Runtime.getHeapUsage");
  const inPage = await page.evaluate(() => ({
    blanks: window.blanks,
    reply_bytes: Math.max(
      ...performance.getEntriesByType("resource").map((it) => it.decodedBodySize),
    ),
  }));
  return { steps_ms: steps, moves: DRAG_MOVES, requests, page_bytes: usedSize, ...inPage };
}

/** Returns the page's time of the drop. */
async function drop(page, path) {
  await page.getByText("drop its file onto this page").waitFor();
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files: [path], dragOperationsMask: 1 };
  const send = (type) => session.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data });
  await send("dragEnter");
  await send("dragOver");
  const droppedMs = await page.evaluate(() => performance.now());
  await send("drop");
  return droppedMs;
}

/** The most that the page's process has had resident, with its workers and Chromium's own code. */
async function peakBytes(browser, page, path) {
  // The page checks the whole file a little after it has opened it.
  const info = `/api/traces/${encodeURIComponent(basename(path))}/info`;
  await page.evaluate((it) => window.memtrace.send(it), info);
  const session = await browser.newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  const peakOf = ({ id }) => /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${id}/status`, "utf8"))[1];
  return 1024 * Math.max(...processInfo.filter(({ type }) => type === "renderer").map(peakOf));
}

const [what, url, file] = process.argv.slice(2);
const browser = await chromium.launch(launchOptions);
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
  // A user's browser is running already.
  await page.setContent("<p>Ready</p>");
  await page.waitForTimeout(500);
  await page.addInitScript(installProbes);
  await page.goto(url, { waitUntil: "commit" });
  const startMs = file ? await drop(page, file) : 0;
  await page.waitForFunction(() => window.firstView);
  const figures = { first_view_ms: (await page.evaluate(() => window.firstView)) - startMs };
  if (what === "scrub") Object.assign(figures, await scrub(page));
  if (file) figures.peak_bytes = await peakBytes(browser, page, file);
  console.log(JSON.stringify(figures));
} finally {
  await browser.close();
}
