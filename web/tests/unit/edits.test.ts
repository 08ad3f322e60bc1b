import { expect, test } from "@playwright/test";
import { merged } from "../../src/model/edits";
import { exactly, patternMatches } from "../../src/model/patterns";

test("an edit and another's change are both kept, unless they conflict", () => {
  expect(merged({ was: "a", value: "b" }, "a")).toBe("b");
  expect(merged({ was: "a", value: "b" }, "c")).toBeUndefined();
  expect(merged({ was: ["a", "b", "c"], value: ["b", "c", "d"] }, ["a", "c", "e"])).toEqual([
    "c",
    "d",
    "e",
  ]);
});

test("patterns match as the engine's do", () => {
  const names = ["a*", "ab", "a.", "a(b)"];
  const matching = (pattern: string) => names.filter((name) => patternMatches(pattern, name));
  expect(matching("a?")).toEqual(["a*", "ab", "a."]);
  expect(matching("a.")).toEqual(["a."]);
  expect(matching("*(b)")).toEqual(["a(b)"]);
  expect(matching(exactly("a*"))).toEqual(["a*"]);
});
