// What the page and its workers say to each other.
import type { Reply } from "../app/api";

/** `files` are all that the task may read, by name. */
export type Task = { files: ReadonlyMap<string, Blob> } & (
  { kind: "add"; name: string } | { kind: "ask"; words: readonly string[] }
);

export type Order = { module: WebAssembly.Module; task: Task; isWorkerKept: boolean };

export type Outcome = {
  reply: Reply;
  /** What the file that was added has been converted to. */
  converted?: Blob;
  /** The engine was stopped in the middle, so the worker is of no more use. */
  isBroken?: boolean;
};

export type Report = { outcome: Outcome } | { progress: number };

export function refusal(status: number, error: string, hint: string): Reply {
  return { status, text: JSON.stringify({ error, hint }) };
}
