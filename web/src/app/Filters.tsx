// All that narrows a view: the search box, a dialog to set the filters, and a chip for each.
import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { shortName } from "../model/format";
import { patternText } from "../model/patterns";
import type { Parameters } from "./api";
import { Dialog, Field, textOf } from "./controls";
import { CloseButton } from "./notices";
import { adjust, get, getAll, navigate } from "./route";
import { useShortcuts } from "./shortcuts";
import { FILTERS, NEW_TREE, type Filter } from "./state";
import type { ViewProps } from "./useQuery";

const FIELDS: [Filter, label: string, example: string][] = [
  ["heap", "Heap", "malloc"],
  ["thread", "Thread", "worker*, or an id"],
  ["in", "In function", "Pool::grow"],
  ["scope", "In scope", "asset=textures/*"],
  ["min-size", "At least", "4k"],
  ["max-size", "At most", "1.5 MiB"],
  ["allocated", "Allocated", "1.5..peak"],
  ["freed", "Freed", "10s.."],
  ["hide", "Hide function", "my_malloc"],
];

function apply(fields: FormData) {
  const changes: Parameters = {
    ...NEW_TREE,
    row: undefined,
    "all-frames": fields.has("all-frames"),
  };
  // A field stands for the latest value. Those before it go by their chips.
  for (const [key] of FIELDS)
    changes[key] = [...getAll(key).slice(0, -1), textOf(fields, key)].filter(Boolean);
  navigate(changes);
}

function FilterDialog({ trace, onClose }: ViewProps & { onClose: () => void }) {
  return (
    <Dialog title="Filters" action="Apply" onSubmit={apply} onClose={onClose}>
      <div class="form">
        {FIELDS.map(([key, label, example]) => (
          <label>
            {label}
            <input
              name={key}
              defaultValue={getAll(key).at(-1)}
              placeholder={example}
              list={key === "heap" ? "heaps" : undefined}
              autocomplete="off"
            />
          </label>
        ))}
      </div>
      <datalist id="heaps">
        {trace.info.heaps.slice(0, 100).map((heap) => (
          <option value={heap.name} />
        ))}
      </datalist>
      <label class="check">
        <input type="checkbox" name="all-frames" defaultChecked={!!get("all-frames")} />
        Show start-up code, allocator wrappers and hidden symbols
      </label>
      <span class="muted">In names, * stands for any text, unless the name follows an = sign.</span>
    </Dialog>
  );
}

function Chip({ filter, value }: { filter: Filter; value: string }) {
  const text =
    filter === "all-frames" ? "all frames" : `${filter}: ${shortName(patternText(value))}`;
  const changesPaths = filter === "hide" || filter === "all-frames";
  const remove = () =>
    navigate({
      ...(changesPaths && NEW_TREE),
      row: undefined,
      block: undefined,
      [filter]: getAll(filter).filter((other) => other !== value),
    });
  return (
    <span class="chip" title={value}>
      <span class="clipped">{text}</span>
      <CloseButton label={`Remove ${text}`} onClick={remove} />
    </span>
  );
}

export function Filters({ trace }: ViewProps) {
  const [isEditing, setEditing] = useState(false);
  return (
    <>
      <button onClick={() => setEditing(true)}>Filters…</button>
      {FILTERS.flatMap((filter) =>
        getAll(filter).map((value) => <Chip filter={filter} value={value} />),
      )}
      {isEditing && <FilterDialog trace={trace} onClose={() => setEditing(false)} />}
    </>
  );
}

/** Every view that shows a tree needs it, since the search stays as the view changes. */
export function Search() {
  const box = useRef<HTMLInputElement>(null);
  useShortcuts({ "/": () => box.current?.focus() });
  return (
    <Field
      label="Search"
      class="search"
      placeholder="Search names and files"
      isSearch
      inputRef={box}
      value={get("match") ?? ""}
      onCommit={(text, isContinued) =>
        (isContinued ? adjust : navigate)({ ...NEW_TREE, match: text || undefined })
      }
    />
  );
}

type HiddenProps = { keys: readonly string[]; children: ComponentChildren };

/** In place of an answer that is empty because of these keys of the URL. */
export function Hidden({ keys, children }: HiddenProps) {
  const cleared = Object.fromEntries(keys.map((key) => [key, undefined]));
  return (
    <p class="notice">
      {children}{" "}
      <button class="link" onClick={() => navigate({ ...NEW_TREE, row: undefined, ...cleared })}>
        Show everything
      </button>
    </p>
  );
}
