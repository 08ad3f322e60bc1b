// Controls that several views share.
import type { ComponentChildren } from "preact";
import { Choice, Select, type Options } from "../../components/Choice";
import { formatTime } from "../../model/format";
import { Field } from "../controls";
import { getChoice, navigate } from "../route";
import { cursorText, NEW_TREE, plainHref, rangeTexts } from "../state";
import { placeOptions, TIME_HINT, useSeconds } from "../time";
import type { Trace, ViewProps } from "../useQuery";

export function Mode<T extends string>({ options }: { options: Options<T> }) {
  const onChange = (mode: T) =>
    navigate({ ...NEW_TREE, mode, sort: undefined, reversed: undefined, side: undefined });
  return (
    <Choice label="Show" value={getChoice("mode", options)} options={options} onChange={onChange} />
  );
}

export function Caption({ children }: { children: ComponentChildren }) {
  return <span class="caption clipped">{children}</span>;
}

export function RangeFields({ trace }: ViewProps) {
  const places = placeOptions(trace.info);
  const end = (key: "from" | "to", label: string) => (
    <span class="joined combo">
      <Field
        label={label}
        title={TIME_HINT}
        value={rangeTexts()[key]}
        onCommit={(text) => navigate({ [key]: text || undefined })}
      />
      <Select
        label={`${label} a mark`}
        value=""
        options={[["", ""], ...places]}
        onChange={(place) => place && navigate({ [key]: place })}
      />
    </span>
  );
  return (
    <>
      from {end("from", "From")} to {end("to", "To")}
    </>
  );
}

export function NoSnapshot({ trace }: { trace: Trace }) {
  const liveAtEnd = <a href={plainHref("heap", { at: "end" })}>what is live at the end</a>;
  if (trace.info.platform.includes("Windows"))
    return (
      <div class="notice">
        <p>This needs a snapshot of the pointers between blocks, and Windows programs take none.</p>
        <p>See {liveAtEnd} instead.</p>
      </div>
    );
  return (
    <div class="notice">
      <p>
        This needs a snapshot of the pointers between blocks, and the trace has none. To take one:
      </p>
      <pre>memtrace record --snapshot exit,peak,crash -- PROGRAM</pre>
      <p>Or, of a process that is already running:</p>
      <pre>memtrace snapshot PID</pre>
      <p>Meanwhile, see {liveAtEnd}.</p>
    </div>
  );
}

const OCCASIONS = { request: "", exit: " (exit)", peak: " (near the peak)", crash: " (crash)" };

/** The last snapshot at or before the cursor, or else the first: as a TIME, and its control. */
export function useSnapshot(trace: Trace) {
  const snapshots = trace.info.snapshots ?? [];
  const cursor = useSeconds(trace, cursorText()) ?? Infinity;
  const latest = `snapshot:${Math.max(1, snapshots.findLastIndex(({ time }) => time <= cursor) + 1)}`;
  // The one for the peak may have come a little after it.
  const ofPeak = 1 + snapshots.findIndex(({ occasion }) => occasion === "peak");
  const implied = ofPeak && cursorText() === "peak" ? `snapshot:${ofPeak}` : latest;
  const at = cursorText().startsWith("snapshot:") ? cursorText() : implied;
  const options = snapshots.map(({ time, occasion }, i): [string, string] => [
    `snapshot:${i + 1}`,
    `Snapshot ${i + 1}, at ${formatTime(time)}${OCCASIONS[occasion]}`,
  ]);
  if (trace.info.snapshot_before_destructors)
    options.splice(-1, 0, ["snapshot:destructors", "Before the destructors"]);
  return {
    at,
    control: (
      <Select
        label="Snapshot"
        value={at}
        options={options}
        onChange={(next) => navigate({ at: next })}
      />
    ),
  };
}
