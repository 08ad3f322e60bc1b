import { useMemo } from "preact/hooks";
import { counted, formatCount, formatSize, shortName } from "../model/format";
import { StateLink } from "./links";
import { FIRST_ROWS, PagedTable } from "./loading";
import type { Summary, Total } from "./source";

function TotalsTable({ title, totals }: { title: string; totals: readonly Total[] }) {
  const first = useMemo(() => totals.slice(0, FIRST_ROWS.top), [totals]);
  if (totals.length === 0) return null;
  return (
    <PagedTable
      label={title}
      class="object-list"
      header={
        <tr>
          <th class="number">Bytes</th>
          <th class="number">Objects</th>
          <th>{title}</th>
        </tr>
      }
      first={first}
      count={totals.length}
      load={({ skip, top }) => Promise.resolve(totals.slice(skip, skip + top))}
      row={(total) => (
        <tr>
          <td class="number">{formatSize(total.bytes)}</td>
          <td class="number">{formatCount(total.count)}</td>
          <td title={total.name}>
            {total.letter && <code class="muted">{total.letter} </code>}
            <StateLink to={{ search: total.name }}>{shortName(total.name)}</StateLink>
          </td>
        </tr>
      )}
    />
  );
}

export function Totals({ summary }: { summary: Summary }) {
  const { heap, gc, code, unreachable } = summary;
  return (
    <div class="object-sheet">
      <p>
        {heap &&
          `The heap is ${formatSize(heap.size)} at ${heap.address}, ` +
            `in blocks of ${heap.block_size} bytes. `}
        {code ? `Bytecode and its tables take ${formatSize(code)}, and are no objects. ` : ""}
        {gc && `The GC's table has ${formatSize(gc.free)} free. `}
        {unreachable.count
          ? `No root reaches ${formatSize(unreachable.bytes)} in ${counted(unreachable.count, "object")}.`
          : "A root reaches every object."}
      </p>
      {summary.notices?.map((notice) => (
        <p>
          Notice from the dump: <code>{notice}</code>
        </p>
      ))}
      <TotalsTable title={heap ? "Type" : "Heap"} totals={summary.types} />
      <TotalsTable
        title={heap ? "Instances of" : "Class or allocation site"}
        totals={summary.classes}
      />
    </div>
  );
}
