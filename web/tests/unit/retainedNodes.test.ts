import { expect, test } from "@playwright/test";
import { LEVELS_PER_REQUEST } from "../../src/objects/httpSource";
import { grafted } from "../../src/objects/retainedNodes";
import { sampleDump } from "../support/dumps";
import { memtrace } from "../support/memtrace";

function retained(...flags: string[]) {
  const tree = JSON.parse(memtrace("retained", sampleDump("current.json"), "--json", ...flags));
  delete tree.lacks;
  return tree;
}

test("rows that are fetched later complete the retained tree", () => {
  const path = ["(shared)", "sessions", "_cache", "sessions::Session", "trail"];
  const depth = `--depth=${LEVELS_PER_REQUEST}`;
  const [first, whole] = [retained(depth), retained()];
  const later = retained(depth, ...path.map((name) => `--under=${name}`));
  expect(first).not.toEqual(whole);
  expect(grafted(first, path, later)).toEqual(whole);
});
