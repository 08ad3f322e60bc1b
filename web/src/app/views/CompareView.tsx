// This trace less another.
import { Select, type Options } from "../../components/Choice";
import { listing, type Entry } from "../library";
import { get, getChoice, href, navigate } from "../route";
import { cursorText, NEW_TREE } from "../state";
import { placeOptions } from "../time";
import { TreePane } from "../TreePane";
import type { ViewProps } from "../useQuery";
import type { TreeSource } from "../useTree";
import { Caption, Mode } from "./questions";

const MEASURES: Options<"bytes" | "count" | "allocations" | "rss"> = [
  ["bytes", "Live bytes"],
  ["count", "Live blocks"],
  ["allocations", "Allocations made"],
  ["rss", "Resident memory"],
];

/** The run of the same program that came before this one, if there is one. */
function likeliestBaseline(trace: Entry, others: readonly Entry[]): Entry | undefined {
  const runs = others
    .filter(({ program }) => program === trace.program)
    .sort((a, b) => (a.started ?? "").localeCompare(b.started ?? ""));
  return (
    runs.findLast(({ started }) => (started ?? "") <= (trace.started ?? "")) ?? runs[0] ?? others[0]
  );
}

export function CompareView({ trace }: ViewProps) {
  const others = (listing.value?.traces ?? []).filter(
    ({ name, status }) => name !== trace.name && status !== "dump" && status !== "unreadable",
  );
  const baseline =
    others.find(({ name }) => name === get("baseline")) ?? likeliestBaseline(trace, others);
  if (!baseline) {
    return (
      <div class="notice">
        <p>
          There is no other trace to compare this one with. Drop one onto this page, or open both:
        </p>
        <pre>memtrace open old.memtrace new.memtrace</pre>
      </div>
    );
  }
  const measure = getChoice("mode", MEASURES);
  const at = cursorText();
  const source: TreeSource = {
    entry: baseline,
    command: "diff",
    parameters: { other: trace.name, at, measure },
    signed: true,
    firstMeasure: measure === "bytes" || measure === "rss" ? "bytes" : "count",
    firstDisplay: "flame",
    label: "Difference",
    ifEmpty: "The two runs do not differ here.",
  };
  return (
    <TreePane trace={trace} source={source}>
      <Mode options={MEASURES} />
      {measure === "allocations" ? "until" : "at"}
      <Select
        label="Moment in each"
        value={at}
        options={placeOptions(trace.info)}
        onChange={(next) => navigate({ at: next })}
      />
      against
      <Select
        label="Baseline"
        value={baseline.name}
        options={others.map(({ name }) => [name, name])}
        onChange={(name) => navigate({ ...NEW_TREE, baseline: name })}
      />
      <a href={href({ trace: baseline.name, baseline: trace.name, zoom: undefined })}>Swap</a>
      <Caption>
        <b class="grew">Red (+)</b> is more in this run, and <b class="shrank">blue (−)</b> is less.
      </Caption>
    </TreePane>
  );
}
