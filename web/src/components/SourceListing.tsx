// One source file, with figures beside its lines.
import { useLayoutEffect, useRef } from "preact/hooks";
import { formatCount, formatPlace, formatSize } from "../model/format";
import type { SourceFile } from "../model/types";
import "./source.css";

const NOTICES: Partial<Record<SourceFile["state"], string>> = {
  missing:
    "No such source file is under the directory where memtrace was started. " +
    "Name its directory in Options, or with --source-dir.",
  newer: "This file is newer than the build, so the figures may stand beside the wrong lines.",
  differs:
    "This file differs from the one that was built, so the figures may stand beside the wrong lines.",
};

// A generated file can have far more lines than a page should.
const MOST_LINES = 3000;

type Props = {
  file: SourceFile;
  /** The line to mark and to scroll to. */
  marked?: number;
  /** What the figures are of, unless that is the live blocks. They then stand alone. */
  title?: string;
};

export function SourceListing({ file, marked, title }: Props) {
  const markedRow = useRef<HTMLTableRowElement>(null);
  useLayoutEffect(() => {
    markedRow.current?.scrollIntoView({ block: "nearest", inline: "start" });
  }, [file.file, marked]);
  const hasLeaks = !title && file.lines.some(({ leaked }) => leaked !== null);
  const lines =
    file.lines.length > MOST_LINES
      ? file.lines.filter(
          ({ line, through, allocations }) => through || allocations || line === marked,
        )
      : file.lines;
  const notice = NOTICES[file.state];
  return (
    <section class="source" aria-label={file.file}>
      <h3 title={file.file}>{formatPlace({ file: file.file })}</h3>
      {notice && <p class={file.state === "missing" ? "muted" : "danger"}>{notice}</p>}
      <table>
        <thead>
          <tr>
            <th title="Bytes that this line allocated">{title ?? "Live"}</th>
            <th title="Bytes that its callees allocated">Callees</th>
            {!title && <th title="Allocations until this moment">Allocs</th>}
            {hasLeaks && <th>Leaked</th>}
            <th>Line</th>
            <td />
          </tr>
        </thead>
        <tbody>
          {lines.map(({ line, text, bytes, count, through, allocations, leaked }) => (
            <tr
              key={line}
              ref={line === marked ? markedRow : undefined}
              aria-current={line === marked || undefined}
            >
              <td>{count > 0 && <b>{formatSize(bytes)}</b>}</td>
              <td class="muted">{through > bytes && formatSize(through - bytes)}</td>
              {!title && <td>{allocations > 0 && formatCount(allocations)}</td>}
              {hasLeaks && <td class="danger">{leaked ? formatSize(leaked) : ""}</td>}
              <td class="muted">{line}</td>
              <td>
                <code>{text}</code>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
