// Every block that ever overlapped a range of addresses.
import { AddressChart } from "../../components/AddressChart";
import { counted, formatCount } from "../../model/format";
import { parseAddress, parseSize } from "../../model/maps";
import { timeText } from "../../model/times";
import type { BlockList } from "../../model/types";
import type { Parameters } from "../api";
import { BlockDetails } from "../blocks";
import { BlockTable } from "../BlockTable";
import { Field } from "../controls";
import { Filters, Hidden } from "../Filters";
import { Answer, CloseButton } from "../notices";
import { adjust, get, navigate } from "../route";
import { filters, narrowingKeys } from "../state";
import { viewOf } from "../time";
import { useBlocks } from "../useBlocks";
import { useQuery, type ViewProps } from "../useQuery";

const DRAWN_BLOCKS = 400;

/** `keys` are those of the URL that narrow the search. */
function NoBlocks({ trace, place, keys }: ViewProps & { place: Parameters; keys: string[] }) {
  const all = useQuery<BlockList>(trace, "search", { ...place, top: 1 });
  const causes = [narrowingKeys().length > 0 && "the filters", keys.includes("zoom") && "the zoom"];
  return (
    <Answer query={all}>
      {({ count }) =>
        count && keys.length ? (
          <Hidden keys={keys}>
            {counted(count, "block")} overlapped that range, hidden by{" "}
            {causes.filter(Boolean).join(" and ")}.
          </Hidden>
        ) : (
          <p class="notice">No block overlapped that range. Try a larger size.</p>
        )
      }
    </Answer>
  );
}

export function AddressView({ trace }: ViewProps) {
  const { info } = trace;
  const typed = get("address") ?? "";
  const sort = get("sort") ?? "oldest";
  const view = viewOf(info);
  const place = { address: parseAddress(typed) ?? typed, size: get("size") ?? "1" };
  const inView = get("zoom") !== undefined && {
    among: "live",
    during: `${timeText(info, view.from)}..${timeText(info, view.to)}`,
  };
  const parameters = { ...filters(), ...inView, ...place, sort };
  const list = useBlocks(trace, "search", typed ? parameters : undefined, DRAWN_BLOCKS);
  const { query, items, skip, selected } = list;
  const count = query.data?.count ?? 0;
  const drawn = `; the chart shows rows ${formatCount(skip + 1)} to ${formatCount(skip + items.length)}`;
  const search = (key: string) => (text: string) =>
    navigate({ [key]: text || undefined, block: undefined });
  const results = () => (
    <>
      <AddressChart
        address={parseAddress(query.asked?.get("address") ?? "") ?? "0x0"}
        size={parseSize(query.asked?.get("size") ?? "")}
        blocks={items}
        view={view}
        selected={items.find(({ id }) => id === selected?.id)}
        onSelect={(index) => list.onSelect(skip + index)}
      />
      <div class="panes divided">
        <BlockTable
          trace={trace}
          list={list}
          sort={sort}
          onSort={(next) => adjust({ sort: next })}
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
        {inView && (
          <span class="chip">
            live in the zoomed time
            <CloseButton
              label="Search the whole run"
              onClick={() => navigate({ zoom: undefined })}
            />
          </span>
        )}
        <span class="muted">
          {query.data && counted(count, "block")}
          {count > items.length && drawn}
        </span>
      </div>
      {typed ? (
        <Answer query={query}>
          {() =>
            count ? (
              results()
            ) : (
              <NoBlocks
                trace={trace}
                place={place}
                keys={[...narrowingKeys(), "zoom"].filter(get)}
              />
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
