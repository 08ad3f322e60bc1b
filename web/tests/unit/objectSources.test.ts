// The self-contained page works out its own answers, which must be the command line's.
import { expect, test } from "@playwright/test";
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { httpSource } from "../../src/objects/httpSource";
import { unpackPage } from "../../src/objects/pageData";
import { pageSource } from "../../src/objects/pageSource";
import { grafted } from "../../src/objects/retainedNodes";
import { pageOf, sampleDump } from "../support/dumps";
import { memtrace } from "../support/memtrace";

const ALL = { skip: 0, top: 1000 };

function sourcesOf(name: string) {
  const dump = sampleDump(name);
  const payload = /id="payload"[^>]*>([^<]*)/.exec(readFileSync(pageOf(dump), "utf8"))![1];
  const commands = httpSource(async (command, { address, ...flags }) => {
    const words = Object.entries(flags).flatMap(([flag, values]) =>
      [values].flat().map((value) => (value === "true" ? `--${flag}` : `--${flag}=${value}`)),
    );
    const answer = JSON.parse(
      memtrace(command, dump, ...[address ?? []].flat(), ...words, "--json"),
    );
    // The page has its warnings in the summary alone.
    delete answer.lacks;
    delete answer.query_warnings;
    return answer;
  });
  return { page: pageSource(unpackPage(gunzipSync(Buffer.from(payload, "base64")))), commands };
}

for (const name of ["current.json", "console.log", "chain.json"]) {
  test(`the page of ${name} answers as the commands do`, async () => {
    const { page, commands } = sourcesOf(name);
    expect(await page.summary()).toEqual(await commands.summary());
    expect(await page.map()).toEqual(await commands.map());
    for (const text of ["", "SESSION", "<img", "0x2003", "f900", "0x7f00fffff848"])
      expect(await page.find(text, ALL), text).toEqual(await commands.find(text, ALL));

    const { objects } = await commands.find("", ALL);
    expect(objects.length).toBeGreaterThan(40);
    for (const [index, { ptr }] of objects.entries()) {
      const rows = index % 5 ? ALL : { skip: 1, top: 2 };
      expect(await page.object(ptr!, rows)).toEqual(await commands.object(ptr!, rows));
      expect(await page.why(ptr!, 5)).toEqual(await commands.why(ptr!, 5));
    }
    await expect(page.object("0x10", ALL)).rejects.toThrow("no object at 0x10");
  });
}

test("rows that are fetched later complete the retained tree", async () => {
  const { page, commands } = sourcesOf("current.json");
  const path = ["(shared)", "sessions", "_cache", "sessions::Session", "trail"];
  const first = await commands.retained([]);
  const whole = await page.retained([]);
  expect(first).not.toEqual(whole);
  expect(grafted(first, path, await commands.retained(path))).toEqual(whole);
});
