import { expect, test } from "@playwright/test";
import { siteName } from "../../src/model/format";
import { stack } from "../../src/model/stacking";

test("maxima of different instants do not pile up above the total", () => {
  const [first, second] = stack(
    [
      [10, 100],
      [20, 100],
    ],
    [50, 100],
  );
  expect([first, second]).toEqual([
    [10, 50],
    [30, 100],
  ]);
});

test("a site is named by its function, its file's name and its line", () => {
  expect(siteName("load /home/my game/src/level.c:36")).toBe("load level.c:36");
  expect(siteName("operator/ C:\\src\\vector.h:7")).toBe("operator/ vector.h:7");
  expect(siteName("app+0x40")).toBe("app+0x40");
});
