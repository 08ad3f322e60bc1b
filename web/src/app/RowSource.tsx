// The code of the selected row, with the figures of the view's blocks.
import { SourceListing } from "../components/SourceListing";
import { exactly } from "../model/patterns";
import type { SourceFile } from "../model/types";
import { Answer } from "./notices";
import { passing, type BlockSet } from "./selection";
import { cursorText, filters } from "./state";
import { useQuery, type Trace } from "./useQuery";

const MOST_FILES = 3;

type Source = { files: SourceFile[] };

type Props = {
  trace: Trace;
  /** Without one, the figures are of the blocks that are live at the cursor. */
  set: BlockSet | undefined;
  /** A function. */
  of: string;
  file?: string;
  line?: number;
};

export function RowSource({ trace, set, of, file, line }: Props) {
  const blocks = set ? passing(set) : filters();
  const at = set?.among ? undefined : cursorText();
  // Finding the leaks is too slow to follow a drag.
  const isLazy = !!set?.among || !!trace.info.snapshots?.length;
  const ofFunction = useQuery<Source>(
    trace,
    "source",
    { ...blocks, of: exactly(of), at, top: MOST_FILES },
    { subject: `${set?.among} ${of}`, isLazy },
  );
  // Many files can have a function of that name, as each of Python's has a `<module>`.
  const isLeftOut = !!file && !!ofFunction.data?.files.every((each) => each.file !== file);
  const ofFile = useQuery<Source>(
    trace,
    "source",
    isLeftOut ? { ...blocks, of: file, at, top: 1 } : undefined,
    { subject: `${set?.among} ${file}`, isLazy },
  );
  const query = isLeftOut ? ofFile : ofFunction;
  return (
    <Answer query={query}>
      {({ files }) => (
        <div class="scrolls" tabIndex={0} role="group" aria-label="Source">
          {files.map((each) => (
            <SourceListing
              key={each.file}
              file={each}
              title={set?.among && set.title}
              marked={each.file === file ? line : undefined}
            />
          ))}
        </div>
      )}
    </Answer>
  );
}
