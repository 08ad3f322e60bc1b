// The patterns of filters, as docs/reference/queries.md has them.

/** The pattern for this name and no other, whatever characters it has. */
export function exactly(name: string): string {
  return `=${name}`;
}

/** A pattern as people read it. */
export function patternText(pattern: string): string {
  return pattern.replace(/^=/, "");
}

export function patternMatches(pattern: string, name: string): boolean {
  if (pattern.startsWith("=")) return pattern === exactly(name);
  const wildcards: Record<string, string> = { "*": ".*", "?": "." };
  const expression = pattern.replace(/[\\^$.*+?()[\]{}|]/g, (it) => wildcards[it] ?? `\\${it}`);
  return new RegExp(`^${expression}$`, "s").test(name);
}
