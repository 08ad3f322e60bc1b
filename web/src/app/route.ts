// All that says what is shown lives in the URL's fragment, so links and Back work.
import { signal } from "@preact/signals";
import { encode, type Parameters } from "./api";

// Browsers ignore a page that changes its history too often, as scrubbing would.
const WRITE_EVERY_MS = 350;

const route = signal(new URLSearchParams(location.hash.slice(1)));
let pendingWrite: ReturnType<typeof setTimeout> | undefined;

export function get(key: string): string | undefined {
  return route.value.get(key) ?? undefined;
}

export function getAll(key: string): string[] {
  return route.value.getAll(key);
}

/** The value if it is one of these, and otherwise the first of them. */
export function getChoice<T extends string>(
  key: string,
  options: readonly (readonly [T, ...unknown[]])[],
): T {
  const values = options.map(([value]) => value);
  return values.find((value) => value === get(key)) ?? (values[0] as T);
}

export function getNumber(key: string): number | undefined {
  const text = get(key) ?? "";
  return /^\d+$/.test(text) ? Number(text) : undefined;
}

/** Changes that leave only these keys. */
export function keeping(keys: readonly string[]): Parameters {
  const others = [...route.value.keys()].filter((key) => !keys.includes(key));
  return Object.fromEntries(others.map((key) => [key, undefined]));
}

/** An undefined value takes its key out. */
export function href(changes: Parameters): string {
  const now = Object.fromEntries([...route.value.keys()].map((key) => [key, getAll(key)]));
  return `#${encode({ ...now, ...changes })}`;
}

function write() {
  if (pendingWrite === undefined) return;
  clearTimeout(pendingWrite);
  pendingWrite = undefined;
  history.replaceState(null, "", `#${route.peek().toString()}`);
}

/** A change that Back passes over. */
export function adjust(changes: Parameters): void {
  route.value = new URLSearchParams(href(changes).slice(1));
  pendingWrite ??= setTimeout(write, WRITE_EVERY_MS);
}

/** The same, with the URL written at once, so that an edit of it cannot lose the change. */
export function redirect(changes: Parameters): void {
  adjust(changes);
  write();
}

export function follow(link: string): void {
  write();
  route.value = new URLSearchParams(link.slice(1));
  history.pushState(null, "", link);
}

/** A change that Back undoes. With none, it undoes the adjustments that follow. */
export function navigate(changes: Parameters = {}): void {
  follow(href(changes));
}

addEventListener("click", write, { capture: true });
addEventListener("blur", write);
addEventListener("popstate", () => {
  clearTimeout(pendingWrite);
  pendingWrite = undefined;
  route.value = new URLSearchParams(location.hash.slice(1));
});
