// One block, one call, one stack.
import {
  formatCount,
  formatDuration,
  formatPlace,
  formatSize,
  formatTime,
  shortName,
} from "../model/format";
import { timeText } from "../model/times";
import type { Block, Call, Frame } from "../model/types";
import { href } from "./route";
import { addressHref, plainHref } from "./state";
import type { Trace } from "./useQuery";

export function Frames({ frames, marked }: { frames: readonly Frame[]; marked?: number }) {
  return (
    <ol class="frames">
      {frames.map((frame, i) => (
        <li
          class={i === marked ? "marked" : ""}
          title={`${frame.function}\n${frame.file}${frame.inlined ? " (inlined)" : ""}`}
        >
          <span class="clipped">{shortName(frame.function) || "(none)"}</span>
          <span class="clipped muted">{formatPlace(frame) || frame.module}</span>
        </li>
      ))}
    </ol>
  );
}

/** The start of a stack, for one line. */
export function stackText({ stack }: Call): string {
  return (
    stack
      .slice(0, 4)
      .map((frame) => shortName(frame.function))
      .join(" ← ") || "(no stack)"
  );
}

const CAUSES: Record<string, string> = {
  realloc: "by realloc",
  heap: "with its heap",
  unseen: "unseen, and its address used again",
};

export function CallDetails({ trace, verb, call }: { trace: Trace; verb: string; call: Call }) {
  return (
    <section aria-label={verb}>
      <h3>
        <b>{verb}</b> {call.by && CAUSES[call.by]} at{" "}
        <a href={href({ at: timeText(trace.info, call.time) })} title="Move the cursor there">
          {formatTime(call.time)}
        </a>{" "}
        by {call.thread}
      </h3>
      {call.stack.length ? (
        <Frames frames={call.stack} />
      ) : (
        <p class="muted">No stack was recorded.</p>
      )}
    </section>
  );
}

export function lifetimeOf(trace: Trace, block: Block): number {
  return (block.freed?.time ?? trace.info.end) - block.allocated.time;
}

export function BlockDetails({ trace, block }: { trace: Trace; block: Block }) {
  const { address, size, freed } = block;
  const holdsIt = ({ time }: { time: number }) =>
    time >= block.allocated.time && time <= (freed?.time ?? Infinity);
  const snapshot = 1 + (trace.info.snapshots?.findLastIndex(holdsIt) ?? -1);
  return (
    <section aria-label="Block">
      <p>
        <code>{address}</code>: <b title={`${formatCount(size)} bytes`}>{formatSize(size)}</b>
        {block.type && (
          <>
            {" of "}
            <code>{block.type}</code>
          </>
        )}{" "}
        in {block.heap}
        {block.age !== undefined && `, ${formatDuration(block.age)} old`}
        {freed && `, lived ${formatDuration(lifetimeOf(trace, block))}`}
      </p>
      {block.scopes?.map(({ kind, text }) => (
        <p>
          <span class="muted">{kind}</span> {text}
        </p>
      ))}
      <p class="links">
        <a href={addressHref(address, Math.max(size, 1))}>History of this address</a>
        {snapshot > 0 && (
          <a
            href={plainHref("objects", { at: `snapshot:${snapshot}`, object: `block:${block.id}` })}
          >
            What holds it
          </a>
        )}
      </p>
      <CallDetails trace={trace} verb="Allocated" call={block.allocated} />
      {freed ? (
        <CallDetails trace={trace} verb="Freed" call={freed} />
      ) : (
        <h3>
          <b>
            {block.free_may_be_missing ? "No free was seen, but events are missing" : "Never freed"}
          </b>
        </h3>
      )}
    </section>
  );
}
