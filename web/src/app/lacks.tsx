// The banner that says what the answers on the screen lack, and what else they warn of.
import { signal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import type { Lack } from "../model/types";
import { Prose } from "./notices";

/** The members that every answer has. */
export type Qualified = { lacks?: Lack[]; query_warnings?: string[] };

const shownAnswers = signal<readonly Qualified[]>([]);

/** Puts an answer's lacks and warnings in the banner, for as long as the caller shows it. */
export function useLacksOf(answer: Qualified | undefined, hiddenKinds: readonly string[] = []) {
  const lacks = answer?.lacks?.filter(({ kind }) => !hiddenKinds.includes(kind)) ?? [];
  const query_warnings = answer?.query_warnings ?? [];
  // Answers follow each other quickly during a drag, and most say the same.
  const content = JSON.stringify([lacks, query_warnings]);
  useLayoutEffect(() => {
    if (!lacks.length && !query_warnings.length) return;
    const shown = { lacks, query_warnings };
    shownAnswers.value = [...shownAnswers.peek(), shown];
    return () => {
      shownAnswers.value = shownAnswers.peek().filter((each) => each !== shown);
    };
  }, [content]);
}

function textsOf(answers: readonly Qualified[]): string[] {
  const lacks = answers.flatMap((answer) => answer.lacks ?? []);
  const texts = new Set([
    ...answers.flatMap((answer) => answer.query_warnings ?? []),
    ...lacks.map(({ text }) => text),
  ]);
  return [...texts];
}

export function LacksBanner() {
  const [first, ...more] = textsOf(shownAnswers.value);
  if (first === undefined) return null;
  if (!more.length)
    return (
      <p class="banner">
        <Prose>{first}</Prose>
      </p>
    );
  return (
    <details class="banner">
      <summary>
        <Prose>{first}</Prose> (and {more.length} more)
      </summary>
      {more.map((text) => (
        <div>
          <Prose>{text}</Prose>
        </div>
      ))}
    </details>
  );
}
