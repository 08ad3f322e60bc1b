import { useMemo } from "preact/hooks";
import { counted, formatCount, formatSize, shortName } from "../model/format";
import { StateLink } from "./links";
import { FIRST_ROWS, PagedTable } from "./loading";
import type { Splitter, Summary, Total } from "./source";

export const NO_REFERENCES = "A map from mem_info(1) has no references.";

type TableProps = { title: string; kind: "type" | "class"; totals: readonly Total[] };

function TotalsTable({ title, kind, totals }: TableProps) {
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
            <StateLink to={{ search: `${kind}=${total.name}` }}>{shortName(total.name)}</StateLink>
          </td>
        </tr>
      )}
    />
  );
}

function reachSentence(unreachable: Summary["unreachable"]): string {
  if (!unreachable) return NO_REFERENCES;
  if (!unreachable.count) return "A root reaches every object.";
  return `No root reaches ${formatSize(unreachable.bytes)} in ${counted(unreachable.count, "object")}.`;
}

function Splitters({ splitters }: { splitters: readonly Splitter[] }) {
  if (splitters.length === 0) return null;
  return (
    <ul aria-label="What splits the free space">
      {splitters.map(({ address, size, free_before, free_after }) => (
        <li key={address}>
          {formatSize(size)} at <StateLink to={{ address, tab: "map" }}>{address}</StateLink> keeps{" "}
          {formatSize(free_before)} and {formatSize(free_after)} of free space apart
        </li>
      ))}
    </ul>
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
        {reachSentence(unreachable)}
      </p>
      {gc && <Splitters splitters={gc.splitters} />}
      {summary.notices?.map((notice) => (
        <p>
          Notice from the dump: <code>{notice}</code>
        </p>
      ))}
      <TotalsTable title={heap ? "Type" : "Heap"} kind="type" totals={summary.types} />
      <TotalsTable
        title={heap ? "Instances of" : "Type or allocation site"}
        kind="class"
        totals={summary.classes}
      />
    </div>
  );
}
