// The code of the selected row, with the figures of the cursor's moment.
import { SourceListing } from "../components/SourceListing";
import type { SourceFile } from "../model/types";
import { Answer } from "./notices";
import { cursorText, filters } from "./state";
import { useQuery, type Trace } from "./useQuery";

const MOST_FILES = 3;

type Props = {
  trace: Trace;
  /** A function or a file. */ of: string;
  file?: string;
  line?: number;
};

export function RowSource({ trace, of, file, line }: Props) {
  const query = useQuery<{ files: SourceFile[] }>(
    trace,
    "source",
    { ...filters(), of, at: cursorText(), top: MOST_FILES },
    // Finding the leaks is too slow to follow a drag.
    { subject: of, isLazy: !!trace.info.snapshots?.length },
  );
  return (
    <Answer query={query}>
      {({ files }) => (
        <div class="scrolls" tabIndex={0} role="group" aria-label="Source">
          {files.map((each) => (
            <SourceListing
              key={each.file}
              file={each}
              marked={each.file === file ? line : undefined}
            />
          ))}
        </div>
      )}
    </Answer>
  );
}
