// The URL names traces, and so has to follow them when they are renamed.
import { listing, type Entry } from "./library";
import { adjust, get } from "./route";

let before: readonly Entry[] = [];

listing.subscribe((list) => {
  const now = list?.traces ?? [];
  for (const key of ["trace", "baseline"]) {
    const old = before.find(({ name }) => name === get(key));
    const renamed = old && now.find(({ id }) => id === old.id);
    if (renamed && renamed.name !== old.name) adjust({ [key]: renamed.name });
  }
  before = now;
});
