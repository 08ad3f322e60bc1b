// Puts the object views to work on a dump, or on a trace's snapshot.
import { useMemo } from "preact/hooks";
import { httpSource, ObjectsView, type ObjectsState } from "../../objects";
import { TABS } from "../../objects/state";
import { ApiError, request, tracePath, type Parameters } from "../api";
import { epoch, type Entry } from "../library";
import { errorText } from "../notices";
import { adjust, get, href, navigate } from "../route";
import type { ViewProps } from "../useQuery";
import { Caption, NoSnapshot, useSnapshot } from "./questions";

function changesFor({ address, search, tab }: ObjectsState): Parameters {
  return { object: address ?? undefined, find: search || undefined, mode: tab };
}

export function Objects({ entry, at }: { entry: Entry; at?: string }) {
  const dump = get("dump");
  const source = useMemo(
    () =>
      httpSource((command, parameters) =>
        request(tracePath(entry.name, command, { ...parameters, at, dump })).catch(
          (error: ApiError) => {
            throw new Error(errorText(error));
          },
        ),
      ),
    [entry.name, at, dump, epoch.value],
  );
  const tab = TABS.find((it) => it === get("mode")) ?? (at ? "retained" : "map");
  return (
    <ObjectsView
      source={source}
      state={{ address: get("object") ?? null, search: get("find") ?? "", tab }}
      onChange={(state, how) => (how === "push" ? navigate : adjust)(changesFor(state))}
      hrefFor={(state) => href(changesFor(state))}
    />
  );
}

export function SnapshotView({ trace }: ViewProps) {
  const { at, control } = useSnapshot(trace);
  const count = trace.info.snapshots?.length;
  if (!count) return <NoSnapshot />;
  return (
    <>
      {count > 1 && (
        <div class="toolbar question">
          {control}
          <Caption>The last snapshot before the cursor.</Caption>
        </div>
      )}
      <Objects entry={trace} at={at} />
    </>
  );
}
