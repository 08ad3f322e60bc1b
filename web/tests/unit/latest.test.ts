import { expect, test } from "@playwright/test";
import { Latest } from "../../src/model/latest";

function asker() {
  const asked: { question: string; signal: AbortSignal; answer: () => Promise<void> }[] = [];
  const delivered: string[] = [];
  const latest = new Latest<string>(
    (question, signal) =>
      new Promise((resolve) => {
        const answer = () => (resolve(question), new Promise<void>(setImmediate));
        asked.push({ question, signal, answer });
      }),
    (outcome) => delivered.push(outcome.question),
  );
  return { latest, asked, delivered, questions: () => asked.map(({ question }) => question) };
}

test("questions that come while one is being answered are dropped, but for the last", async () => {
  const { latest, asked, delivered, questions } = asker();
  for (const question of ["a", "b", "c", "d"]) latest.want(question, "1");
  await asked[0].answer();
  await asked[1].answer();
  expect([questions(), delivered]).toEqual([
    ["a", "d"],
    ["a", "d"],
  ]);
});

test("a slow answer that is no longer wanted is abandoned, and never shown", async () => {
  const { latest, asked, delivered, questions } = asker();
  latest.want("slow", "1");
  latest.want("next", "1");
  await expect.poll(questions).toEqual(["slow", "next"]);
  expect(asked[0].signal.aborted).toBe(true);
  await asked[1].answer();
  await asked[0].answer();
  expect(delivered).toEqual(["next"]);
});

test("a new revision waits for the answer under way, and the same one asks nothing", async () => {
  const { latest, asked, questions } = asker();
  for (const revision of ["1", "2", "3"]) latest.want("a", revision);
  await asked[0].answer();
  await expect.poll(questions).toEqual(["a", "a"]);
  await asked[1].answer();
  latest.want("a", "3");
  latest.want("b", "3");
  expect(questions()).toEqual(["a", "a", "b"]);
  expect(asked[0].signal.aborted).toBe(false);
});
