import { counted, formatSize } from "../model/format";
import { ObjectLink } from "./links";
import { FIRST_ROWS, PagedTable, Pending, useAnswer } from "./loading";
import type { ObjectSource } from "./source";

const TYPING_PAUSE_MS = 150;

export function SearchResults({ source, text }: { source: ObjectSource; text: string }) {
  const answer = useAnswer(() => source.find(text, FIRST_ROWS), [source, text], TYPING_PAUSE_MS);
  const found = answer.value;
  if (!found) return <Pending answer={answer} />;
  if (found.count === 0 && !answer.isStale)
    return <p class="notice">No object has that in its name, type, text or address.</p>;
  return (
    <div class="object-sheet" aria-busy={answer.isStale}>
      <PagedTable
        label="Search results"
        class="object-list"
        header={
          <tr>
            <th class="number">Retained</th>
            <th class="number">Size</th>
            <th>{counted(found.count, "object")}</th>
          </tr>
        }
        first={found.objects}
        count={found.count}
        load={async (rows) => (await source.find(text, rows)).objects}
        row={(object) => (
          <tr>
            <td class="number">{formatSize(object.retained)}</td>
            <td class="number muted">{formatSize(object.bytes)}</td>
            <td>
              <ObjectLink object={object} />
            </td>
          </tr>
        )}
      />
    </div>
  );
}
