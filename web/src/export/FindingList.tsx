import { Sentences } from "../components/Sentences";
import { counted, formatPlace, formatTime } from "../model/format";
import type { BriefFinding } from "./payload";

type Props = { findings: readonly BriefFinding[]; count: number; isJudged: boolean };

export function FindingList({ findings, count, isJudged }: Props) {
  if (!count && !isJudged)
    return <p class="notice">Misuse of a heap cannot be ruled out, for what the trace lacks.</p>;
  if (!count) return <p class="notice">No misuse of a heap was found.</p>;
  return (
    <div class="finding-list">
      {findings.map(({ description, explanation, address, calls }) => (
        <article class="card">
          <h2 class="danger">
            {description} <code class="muted">{address}</code>
          </h2>
          <Sentences sentences={explanation} />
          {calls.map(({ what, time, stack }) => (
            <section>
              <h3>
                {what} at {formatTime(time)}
              </h3>
              <ol>
                {stack.map((frame) => (
                  <li class="clipped" title={`${frame.function} ${frame.file}`}>
                    {frame.function} <span class="muted">{formatPlace(frame)}</span>
                  </li>
                ))}
              </ol>
            </section>
          ))}
        </article>
      ))}
      {count > findings.length && (
        <p class="muted">The trace has {counted(count - findings.length, "more finding")}.</p>
      )}
    </div>
  );
}
