// Opens files in speedscope, in a real browser, and prints the rows of each one's table as JSON.
// usage: node speedscope_reader.mjs SPEEDSCOPE_PAGE FILE...
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { launchOptions } from "../../web/tools/chromium.js";

const { chromium } = createRequire(new URL("../../web/", import.meta.url))("@playwright/test");
const [speedscope, ...files] = process.argv.slice(2);
const browser = await chromium.launch(launchOptions);
const tables = [];
for (const file of files) {
  const page = await browser.newPage({ offline: true });
  await page.goto(`${pathToFileURL(speedscope)}#view=sandwich`);
  await page.locator("input[type=file]").setInputFiles(file);
  await page.getByText("Sandwich").click();
  const rows = page.locator("tr:has(td)");
  await rows.first().waitFor();
  tables.push(
    await rows.evaluateAll((all) =>
      all.map((row) => [...row.cells].map((cell) => cell.textContent)),
    ),
  );
}
await browser.close();
console.log(JSON.stringify(tables));
