// This trace less another.
import { useLayoutEffect } from "preact/hooks";
import { Select, type Options } from "../../components/Choice";
import { counted, formatSize, formatTime } from "../../model/format";
import type { Difference } from "../../model/types";
import { listing, type Entry } from "../library";
import { adjust, get, getChoice, href, navigate } from "../route";
import { cursorText, NEW_TREE } from "../state";
import { placeOptions } from "../time";
import { TreePane } from "../TreePane";
import type { ViewProps } from "../useQuery";
import type { TreeSource } from "../useTree";
import { Caption, Mode } from "./questions";

type Measure = "bytes" | "count" | "allocations" | "rss";

const MEASURES: Options<Measure> = [
  ["bytes", "Live bytes"],
  ["count", "Live blocks"],
  ["allocations", "Allocations made"],
  ["rss", "Resident memory"],
];

export function baselinesFor(trace: Entry): Entry[] {
  return (listing.value?.traces ?? []).filter(
    ({ name, status }) => name !== trace.name && status !== "dump" && status !== "unreadable",
  );
}

/** The run of the same program that came before this one, if there is one. */
function likeliestBaseline(trace: Entry, others: readonly Entry[]): Entry | undefined {
  const runs = others
    .filter(({ program }) => program === trace.program)
    .sort((a, b) => (a.started ?? "").localeCompare(b.started ?? ""));
  return (
    runs.findLast(({ started }) => (started ?? "") <= (trace.started ?? "")) ?? runs[0] ?? others[0]
  );
}

function Totals({ difference, measure }: { difference: Difference; measure: Measure }) {
  const side = ({ bytes, count, time }: Difference["before"]) =>
    formatSize(bytes) +
    (measure === "rss" ? " resident" : ` in ${counted(count, "block")}`) +
    ` ${measure === "allocations" ? "until" : "at"} ${formatTime(time)}`;
  return (
    <p class="pane-note" aria-label="Totals" role="group">
      This run has <b>{side(difference.after)}</b>, and the baseline{" "}
      <b>{side(difference.before)}</b>.
    </p>
  );
}

function BaselineChoice({ others }: { others: readonly Entry[] }) {
  return (
    <Select
      label="Baseline"
      value={get("baseline") ?? ""}
      options={others.map(({ name }) => [name, name])}
      onChange={(name) => navigate({ ...NEW_TREE, baseline: name })}
    />
  );
}

function NoBaseline({ others }: { others: readonly Entry[] }) {
  if (!others.length)
    return (
      <div class="notice">
        <p>
          There is no other trace to compare this one with. Drop one onto this page, or open both:
        </p>
        <pre>memtrace open old.memtrace new.memtrace</pre>
      </div>
    );
  return (
    <p class="notice" role="alert">
      The baseline “{get("baseline")}” is not here; it may have been renamed or deleted. Choose
      another: <BaselineChoice others={others} />
    </p>
  );
}

export function CompareView({ trace }: ViewProps) {
  const others = baselinesFor(trace);
  // Once a baseline is shown it is in the URL, so that no other takes its place unasked.
  const chosen = get("baseline") ?? likeliestBaseline(trace, others)?.name;
  useLayoutEffect(() => {
    if (chosen !== get("baseline")) adjust({ baseline: chosen });
  });
  const baseline = others.find(({ name }) => name === chosen);
  if (!baseline) return <NoBaseline others={others} />;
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
    ifEmpty:
      at === "end"
        ? "The two runs do not differ at their ends."
        : "The two runs do not differ at this moment. A leak shows at End.",
    blocks: measure === "rss" ? undefined : [{ title: "Live", isUnlisted: true }],
  };
  return (
    <TreePane<Difference>
      trace={trace}
      source={source}
      summary={(difference) => <Totals difference={difference} measure={measure} />}
    >
      <Mode options={MEASURES} />
      {measure === "allocations" ? "until" : "at"}
      <Select
        label="Moment in each"
        value={at}
        options={placeOptions(trace.info)}
        onChange={(next) => navigate({ at: next })}
      />
      against
      <BaselineChoice others={others} />
      <a href={href({ trace: baseline.name, baseline: trace.name, zoom: undefined })}>Swap</a>
      <Caption>
        <b class="grew">Red (+)</b> is more in this run, and <b class="shrank">blue (−)</b> is less.
      </Caption>
    </TreePane>
  );
}
