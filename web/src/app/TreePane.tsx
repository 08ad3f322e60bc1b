// A view that is one tree: its toolbar, the tree, and the selected row's details.
import type { ComponentChildren } from "preact";
import { Choice, DISPLAYS } from "../components/Choice";
import { OTHER } from "../model/tree";
import { Filters, Search } from "./Filters";
import { Perspective } from "./Perspective";
import { navigate } from "./route";
import { RowDetails } from "./RowDetails";
import { TreeBody } from "./TreeBody";
import type { Trace } from "./useQuery";
import { useTree, type TreeSource } from "./useTree";

type Props<Answer> = {
  trace: Trace;
  source: TreeSource;
  /** The view's own controls, and what it shows in a few words. */
  children?: ComponentChildren;
  /** What goes above the tree, and beside it. */
  summary?: (answer: Answer) => ComponentChildren;
  aside?: (answer: Answer) => ComponentChildren;
};

export function TreePane<Answer>({ trace, source, children, summary, aside }: Props<Answer>) {
  const state = useTree<Answer>(source);
  const { selected } = state.shown;
  return (
    <>
      {children && <div class="toolbar question">{children}</div>}
      <div class="toolbar">
        <Choice
          label="Display"
          value={state.display}
          options={DISPLAYS}
          onChange={(display) => navigate({ display })}
        />
        <Perspective urlKey="by" />
        <Search />
        <Filters trace={trace} />
      </div>
      {state.query.data && summary?.(state.query.data)}
      <div class="panes">
        {state.query.data && aside?.(state.query.data)}
        <TreeBody state={state} />
        {selected && selected.at(-1) !== OTHER && (
          <RowDetails trace={trace} state={state} path={selected} />
        )}
      </div>
    </>
  );
}
