// What the object views show, which their host keeps in the URL.
import type { Reference } from "./source";

export const TABS = ["map", "retained", "totals"] as const;

/** While there is a search, its results take the tab's place. */
export type ObjectsState = {
  address: Reference | null;
  search: string;
  tab: (typeof TABS)[number];
  /** How many rows each table has been asked to show, by its label. */
  rows?: Readonly<Record<string, number>>;
};

export const INITIAL_OBJECTS_STATE: ObjectsState = { address: null, search: "", tab: "map" };

export function stateToHash({ address, search, tab }: ObjectsState): string {
  const parameters = new URLSearchParams({ tab });
  if (address) parameters.set("address", address);
  if (search) parameters.set("search", search);
  return `#${parameters.toString()}`;
}

/** A bare `#0x…` selects that object. */
export function stateFromHash(hash: string): ObjectsState {
  const text = hash.replace(/^#/, "");
  const parameters = new URLSearchParams(text);
  return {
    address: /^0x[0-9a-f]+$/i.test(text) ? text : parameters.get("address"),
    search: parameters.get("search") ?? "",
    tab: TABS.find((tab) => tab === parameters.get("tab")) ?? "map",
  };
}
