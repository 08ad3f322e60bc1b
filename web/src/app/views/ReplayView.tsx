// The resident memory that the run would have had on other allocators.
import { useState } from "preact/hooks";
import { RssCourses, type Course } from "../../components/RssCourses";
import { formatDuration, formatSize } from "../../model/format";
import { Answer } from "../notices";
import { useQuery, type ViewProps } from "../useQuery";
import "./replay.css";

type Figures = { peak_rss: number | null; final_rss: number | null; rss: number[] | null };

type Replayed = Figures & {
  name: string;
  setting: string;
  seconds: number | null;
  failure: string | null;
};

type Replay = {
  from: number;
  to: number;
  recorded: Figures & {
    allocator: string | null;
    other_rss: number;
    replayed: { peak_rss: number; final_rss: number } | null;
  };
  allocators: Replayed[];
  best: string | null;
  not_installed: string[];
};

const POINTS = 300;
const SERIES_COLORS = 8;
const RECORDED = "as recorded";
const TRUSTED_ERROR = 0.1;

function colorOf(index: number): string {
  return index < SERIES_COLORS ? `var(--series-${index})` : "var(--danger)";
}

function sizeOf(bytes: number | null): string {
  return bytes === null ? "" : formatSize(bytes);
}

function percent(error: number): string {
  return `${error < 0 ? "" : "+"}${(error * 100).toFixed(1)}%`;
}

function Check({ recorded }: Pick<Replay, "recorded">) {
  const { allocator, replayed, peak_rss, final_rss, other_rss } = recorded;
  if (!peak_rss || !final_rss) return null;
  const errors = replayed && {
    peak: replayed.peak_rss / peak_rss - 1,
    last: replayed.final_rss / final_rss - 1,
  };
  return (
    <p class="muted">
      At the recorded peak, {formatSize(other_rss)} was not malloc's. Every row includes that as it
      was.{" "}
      {errors &&
        `The run used ${allocator ?? ""}. Its replay is off by ${percent(errors.peak)} at the highest reading, and ${percent(errors.last)} at the last. `}
      {errors && Math.max(Math.abs(errors.peak), Math.abs(errors.last)) > TRUSTED_ERROR && (
        <b>So take these figures as rough.</b>
      )}
    </p>
  );
}

function Advice({ replay, command }: { replay: Replay; command: string }) {
  const best = replay.allocators.find(({ name }) => name === replay.best);
  if (!best) return replay.recorded.rss && <p>None of these would save a tenth of the memory.</p>;
  const present = replay.allocators.find(({ name }) => name === replay.recorded.allocator);
  return (
    <p>
      To try <b>{best.name}</b>
      {present?.setting && ", in place of the allocator or setting that it had"}:{" "}
      <code aria-label="Command to try">{`${best.setting} ${command || "PROGRAM"}`.trim()}</code>
    </p>
  );
}

function Results({ replay, command }: { replay: Replay; command: string }) {
  const [pointedAt, setPointedAt] = useState<string>();
  const { recorded, allocators } = replay;
  const rows = allocators.map((row, index) => ({ ...row, color: colorOf(index) }));
  if (recorded.rss) {
    const row = { ...recorded, name: RECORDED, setting: "", seconds: null, failure: null };
    rows.unshift({ ...row, color: "var(--text)" });
  }
  const courses = rows.flatMap(({ name, color, rss }): Course[] =>
    rss ? [{ name, color, bytes: rss, isDashed: name === RECORDED }] : [],
  );
  return (
    <div class="scrolls replay">
      <Advice replay={replay} command={command} />
      <RssCourses courses={courses} from={replay.from} to={replay.to} stressed={pointedAt} />
      <table aria-label="Allocators" onPointerLeave={() => setPointedAt(undefined)}>
        <thead>
          <tr>
            <th>Allocator</th>
            <th class="amount">Peak</th>
            <th class="amount">Final</th>
            <th class="amount">Time</th>
            <th>To try it</th>
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={row.name} onPointerEnter={() => setPointedAt(row.name)}>
              <th scope="row">
                <i
                  class={row.name === RECORDED ? "swatch dashed" : "swatch"}
                  style={{ color: row.color }}
                />
                {row.name}
              </th>
              <td class="amount">{sizeOf(row.peak_rss)}</td>
              <td class="amount">{sizeOf(row.final_rss)}</td>
              <td class="amount">{row.seconds === null ? "" : formatDuration(row.seconds)}</td>
              <td>{row.failure ?? <code>{row.setting}</code>}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <Check recorded={recorded} />
      {replay.not_installed.length > 0 && (
        <p class="muted">Not installed on the server: {replay.not_installed.join(", ")}.</p>
      )}
    </div>
  );
}

export function ReplayView({ trace }: ViewProps) {
  // It takes as much memory as the program did, so it runs only when asked, and on the trace as it
  // was then, even if that is still growing.
  const [asked, setAsked] = useState<typeof trace>();
  const isAsked = asked?.id === trace.id;
  const query = useQuery<Replay>(
    isAsked ? asked : trace,
    "replay",
    isAsked ? { points: POINTS } : undefined,
  );
  if (isAsked)
    return (
      <Answer query={query}>
        {(replay) => <Results replay={replay} command={trace.info.command} />}
      </Answer>
    );
  return (
    <div class="notice">
      <p>
        A replay makes this run's calls again on glibc with several settings, and on jemalloc,
        tcmalloc and mimalloc, to see which would use less memory. It needs memtrace on Linux, and
        about as much memory as the program took.
      </p>
      <button onClick={() => setAsked(trace)}>Replay</button>
    </div>
  );
}
