// The members that close each kind of leaked cycle, above the tree of leaks.
import { counted, formatSize } from "../../model/format";
import { plainHref } from "../state";

export type Cycle = { expression: string; cycles: number; bytes: number; id: number };

const MOST_SHOWN = 5;

export function LeakedCycles({ cycles = [], at }: { cycles?: readonly Cycle[]; at?: string }) {
  if (cycles.length === 0) return null;
  return (
    <div class="pane-note" role="group" aria-label="Cycles">
      {cycles.slice(0, MOST_SHOWN).map(({ expression, cycles: count, bytes, id }) => (
        <div key={expression}>
          <b>{formatSize(bytes)}</b> in {counted(count, "cycle")} of{" "}
          <a href={plainHref("objects", { at, object: `block:${id}` })}>
            <code>{expression}</code>
          </a>
        </div>
      ))}
      {cycles.length > MOST_SHOWN && (
        <div class="muted">
          And {counted(cycles.length - MOST_SHOWN, "smaller kind")} of cycle, which{" "}
          <code>memtrace leaks --top 0</code> lists.
        </div>
      )}
    </div>
  );
}
