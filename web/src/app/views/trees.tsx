// The views that are just a tree of blocks: Heap, Delta, Allocations and Leaks.
import type { Options } from "../../components/Choice";
import { getChoice } from "../route";
import { cursorText, hasRange, rangeTexts } from "../state";
import { TreePane } from "../TreePane";
import type { ViewProps } from "../useQuery";
import type { TreeSource } from "../useTree";
import { Caption, Mode, NoSnapshot, RangeFields, useSnapshot } from "./questions";

const EVERY_ADDRESS = { address: "0", size: "0xffffffffffffffff" };

export function HeapView({ trace }: ViewProps) {
  const parameters = { at: cursorText() };
  const source: TreeSource = {
    entry: trace,
    command: "heap",
    parameters,
    label: "Live blocks",
    ifEmpty: "Nothing is live at this moment. Drag on the timeline to look at another.",
    blocks: { command: "blocks", parameters },
  };
  return <TreePane trace={trace} source={source} />;
}

const DELTAS: Options<"kept" | "net" | "steady"> = [
  ["kept", "Allocated and not freed"],
  ["net", "Net growth"],
  ["steady", "Steady growth"],
];

export function DeltaView({ trace }: ViewProps) {
  const mode = getChoice("mode", DELTAS);
  const { from, to } = rangeTexts();
  const common = { entry: trace, command: "delta", label: "Delta" };
  const sources: Record<typeof mode, TreeSource> = {
    kept: {
      ...common,
      parameters: { from, to },
      ifEmpty: "Nothing that was allocated in this range outlived it.",
      blocks: { command: "blocks", parameters: { at: to, allocated: `${from}..` } },
    },
    net: {
      ...common,
      parameters: { from, to, net: true },
      signed: true,
      ifEmpty: "Nothing grew or shrank over this range.",
      blocks: { command: "blocks", parameters: { at: to } },
    },
    steady: {
      ...common,
      command: "growth",
      parameters: {},
      ifEmpty: "No site kept growing from the start of the run to its end.",
      blocks: { command: "blocks", parameters: { at: cursorText() } },
    },
  };
  return (
    <TreePane trace={trace} source={sources[mode]}>
      <Mode options={DELTAS} />
      {mode !== "steady" && <RangeFields trace={trace} />}
      <Caption>
        {mode === "steady"
          ? "Sites that keep growing and never shrink, leaving out start-up and clean-up."
          : "Drag a range on the timeline, or choose two marks."}
      </Caption>
    </TreePane>
  );
}

const ALLOCATIONS: Options<"all" | "temporary" | "realloc-chains"> = [
  ["all", "All"],
  ["temporary", "Temporary"],
  ["realloc-chains", "Realloc chains"],
];

const MEANINGS = {
  all: "Every block that was allocated, freed or not.",
  temporary: "Blocks that were freed before their thread allocated another.",
  "realloc-chains": "Blocks that three or more reallocs in a row made larger.",
};

export function AllocationsView({ trace }: ViewProps) {
  const mode = getChoice("mode", ALLOCATIONS);
  const { from, to } = rangeTexts();
  const parameters = {
    ...(mode !== "all" && { [mode]: true }),
    ...(hasRange() && { allocated: `${from}..${to}` }),
  };
  const source: TreeSource = {
    entry: trace,
    command: "allocations",
    parameters,
    label: "Allocations",
    firstMeasure: "count",
    ifEmpty: "No such block was allocated here.",
    blocks: { command: "search", parameters: { ...parameters, ...EVERY_ADDRESS } },
  };
  return (
    <TreePane trace={trace} source={source}>
      <Mode options={ALLOCATIONS} />
      <RangeFields trace={trace} />
      <Caption>{MEANINGS[mode]}</Caption>
    </TreePane>
  );
}

const LEAKS: Options<"all" | "direct" | "indirect"> = [
  ["all", "All"],
  ["direct", "Direct"],
  ["indirect", "Indirect"],
];

export function LeaksView({ trace }: ViewProps) {
  const { at, control } = useSnapshot(trace);
  if (!trace.info.snapshots?.length) return <NoSnapshot />;
  const mode = getChoice("mode", LEAKS);
  const source: TreeSource = {
    entry: trace,
    command: "leaks",
    parameters: { at, kind: mode === "all" ? undefined : mode },
    label: "Leaks",
    ifEmpty: mode === "all" ? "Every live block can be reached." : `There are no ${mode} leaks.`,
  };
  return (
    <TreePane trace={trace} source={source}>
      <Mode options={LEAKS} />
      {control}
      <Caption>
        Blocks that no root reaches. Indirect leaks are held by other leaked blocks.
      </Caption>
    </TreePane>
  );
}
