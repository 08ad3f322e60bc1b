// Edits of saved values that something else may change meanwhile.

/** `was` is the saved value that the edit started from. */
export type Edit<T = unknown> = { was: T; value: T };

export function isSame(a: unknown, b: unknown): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

/**
 * The value that has both the edit and what has become of the saved value since. A list takes the
 * items that either side added, less those that either removed. Undefined when the two conflict.
 */
export function merged({ was, value }: Edit, saved: unknown): unknown {
  if (isSame(was, saved) || isSame(value, saved)) return value;
  if (!Array.isArray(was) || !Array.isArray(value) || !Array.isArray(saved)) return undefined;
  const has = (list: unknown[], item: unknown) => list.some((each) => isSame(each, item));
  const kept = (value as unknown[]).filter((item) => has(saved, item) || !has(was, item));
  const added = (saved as unknown[]).filter((item) => !has(was, item) && !has(value, item));
  return [...kept, ...added];
}
