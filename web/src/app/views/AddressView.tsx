// Every block that ever overlapped a range of addresses.
import { AddressChart } from "../../components/AddressChart";
import { counted, formatCount } from "../../model/format";
import { parseAddress, parseSize } from "../../model/maps";
import { timeText } from "../../model/times";
import { BlockDetails } from "../blocks";
import { BlockTable, useBlocks } from "../BlockTable";
import { Field } from "../controls";
import { Filters } from "../Filters";
import { Answer } from "../notices";
import { adjust, get, getNumber, navigate } from "../route";
import { filters } from "../state";
import { viewOf } from "../time";
import type { ViewProps } from "../useQuery";

const DRAWN_BLOCKS = 400;

export function AddressView({ trace }: ViewProps) {
  const { info } = trace;
  const typed = get("address") ?? "";
  const [size, sort, row] = [get("size") ?? "1", get("sort") ?? "oldest", getNumber("row") ?? 0];
  const view = viewOf(info);
  const inView = get("zoom") !== undefined && {
    allocated: get("allocated") ?? `..${timeText(info, view.to)}`,
    freed: get("freed") ?? `${timeText(info, view.from)}..`,
  };
  const parameters = { ...filters(), ...inView, address: parseAddress(typed) ?? typed, size, sort };
  const list = useBlocks(trace, "search", typed ? parameters : undefined, row, DRAWN_BLOCKS);
  const { query, items, skip, selected } = list;
  const count = query.data?.count ?? 0;
  const drawn = `; the chart shows rows ${formatCount(skip + 1)} to ${formatCount(skip + items.length)}`;
  const onSelect = (index: number) => adjust({ row: index });
  const search = (key: string) => (text: string) =>
    navigate({ [key]: text || undefined, row: undefined });
  const results = () => (
    <>
      <AddressChart
        address={parseAddress(query.asked?.get("address") ?? "") ?? "0x0"}
        size={parseSize(query.asked?.get("size") ?? "")}
        blocks={items}
        view={view}
        selected={selected}
        onSelect={(index) => onSelect(skip + index)}
      />
      <div class="panes divided">
        <BlockTable
          trace={trace}
          list={list}
          sort={sort}
          onSort={(next) => adjust({ sort: next, row: undefined })}
          selected={row}
          onSelect={onSelect}
        />
        <aside class="details wide" aria-label="Selected block">
          <div class="scrolls" tabIndex={0}>
            {selected && <BlockDetails trace={trace} block={selected} />}
          </div>
        </aside>
      </div>
    </>
  );
  return (
    <>
      <div class="toolbar">
        <label>
          Address
          <Field
            label="Address"
            class="address"
            placeholder="0x55d0c8e4a2f0"
            value={typed}
            onCommit={search("address")}
          />
        </label>
        <label>
          Size
          <Field
            label="Size"
            class="time"
            placeholder="1, or 4k"
            value={get("size") ?? ""}
            onCommit={search("size")}
          />
        </label>
        <Filters trace={trace} />
        <span class="muted">
          {query.data && counted(count, "block") + (inView ? " in the zoomed time" : "")}
          {count > items.length && drawn}
        </span>
      </div>
      {typed ? (
        <Answer query={query}>
          {() =>
            count ? (
              results()
            ) : (
              <p class="notice">No block overlapped that range. Try a larger size.</p>
            )
          }
        </Answer>
      ) : (
        <p class="notice">
          Type an address, from a crash or a debugger, to see every block that ever lay there: who
          allocated it, and who freed it.
        </p>
      )}
    </>
  );
}
