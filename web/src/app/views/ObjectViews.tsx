// Puts the object views to work on a dump, or on a trace's snapshot.
import { useMemo } from "preact/hooks";
import { Select } from "../../components/Choice";
import { TreeExplorer } from "../../components/TreeExplorer";
import type { Tree } from "../../model/types";
import { httpSource, ObjectsView, type ObjectsState } from "../../objects";
import { TABS } from "../../objects/state";
import { ApiError, request, tracePath, type Parameters } from "../api";
import { epoch, listing, type Entry } from "../library";
import { Answer, errorText } from "../notices";
import { adjust, get, href, navigate } from "../route";
import { useQuery, type ViewProps } from "../useQuery";
import { Caption, NoSnapshot, useSnapshot } from "./questions";

const MOST_DIFFERENCES = 200;

function changesFor({ address, search, tab }: ObjectsState): Parameters {
  return { object: address ?? undefined, find: search || undefined, mode: tab };
}

function Objects({ entry, at }: { entry: Entry; at?: string }) {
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
      onChooseDump={(number) => navigate({ dump: number, object: undefined })}
    />
  );
}

function DumpDifference({ entry, baseline }: { entry: Entry; baseline: Entry }) {
  const query = useQuery<Tree>(baseline, "diff", {
    other: entry.name,
    top: MOST_DIFFERENCES,
  });
  return (
    <Answer query={query}>
      {(tree) => <TreeExplorer tree={tree} label="Difference" signed firstDisplay="table" />}
    </Answer>
  );
}

export function DumpPage({ entry }: { entry: Entry }) {
  const others =
    listing.value?.traces.filter((it) => it.status === "dump" && it.name !== entry.name) ?? [];
  const baseline = others.find(({ name }) => name === get("baseline"));
  return (
    <>
      {others.length > 0 && (
        <div class="toolbar">
          Compare with
          <Select
            label="Baseline"
            value={baseline?.name ?? ""}
            options={[["", "no other dump"], ...others.map(({ name }) => [name, name] as const)]}
            onChange={(name) => navigate({ baseline: name || undefined })}
          />
        </div>
      )}
      {baseline ? <DumpDifference entry={entry} baseline={baseline} /> : <Objects entry={entry} />}
    </>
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
