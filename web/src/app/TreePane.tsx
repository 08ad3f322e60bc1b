// A view that is one tree: its toolbar, the tree, and the selected row's details.
import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { Choice, DISPLAYS } from "../components/Choice";
import { OTHER } from "../model/tree";
import { Field } from "./controls";
import { Filters } from "./Filters";
import { Perspective } from "./Perspective";
import { adjust, get, navigate } from "./route";
import { RowDetails } from "./RowDetails";
import { useShortcuts } from "./shortcuts";
import { NEW_TREE } from "./state";
import { TreeBody } from "./TreeBody";
import type { Trace } from "./useQuery";
import { useTree, type TreeSource } from "./useTree";

type Props<Answer> = {
  trace: Trace;
  source: TreeSource;
  /** The view's own controls, and what it shows in a few words. */
  children?: ComponentChildren;
  /** What goes beside the tree. */
  aside?: (answer: Answer) => ComponentChildren;
};

export function TreePane<Answer>({ trace, source, children, aside }: Props<Answer>) {
  const state = useTree<Answer>(source);
  const { selected } = state.shown;
  const toolbar = useRef<HTMLDivElement>(null);
  useShortcuts({
    "/": () => toolbar.current?.querySelector<HTMLElement>("[type=search]")?.focus(),
  });
  return (
    <>
      {children && <div class="toolbar question">{children}</div>}
      <div class="toolbar" ref={toolbar}>
        <Choice
          label="Display"
          value={state.display}
          options={DISPLAYS}
          onChange={(display) => navigate({ display })}
        />
        <Perspective urlKey="by" />
        <Field
          label="Search"
          class="search"
          placeholder="Search names"
          isSearch
          value={get("match") ?? ""}
          onCommit={(text) => adjust({ ...NEW_TREE, match: text || undefined })}
        />
        <Filters trace={trace} />
      </div>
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
