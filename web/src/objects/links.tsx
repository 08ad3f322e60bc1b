// Links from one state of the object views to another.
import { createContext, type ComponentChildren } from "preact";
import { useContext } from "preact/hooks";
import { shortName } from "../model/format";
import { referenceTo, type ObjectBrief } from "./source";
import type { ObjectsState } from "./state";

export type Navigation = {
  rows?: ObjectsState["rows"];
  showRows: (label: string, count: number) => void;
  go: (change: Partial<ObjectsState>) => void;
  href: (change: Partial<ObjectsState>) => string;
};

export const NavigationContext = createContext<Navigation>({
  showRows: () => {},
  go: () => {},
  href: () => "#",
});

type LinkProps = { to: Partial<ObjectsState>; onFollow?: () => void; children: ComponentChildren };

export function StateLink({ to, onFollow, children }: LinkProps) {
  const { go, href } = useContext(NavigationContext);
  function follow(event: MouseEvent) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return; // For a new tab or window.
    event.preventDefault();
    go(to);
    onFollow?.();
  }
  return (
    <a href={href(to)} onClick={follow}>
      {children}
    </a>
  );
}

type Linked = Pick<ObjectBrief, "ptr" | "type" | "name"> & Partial<ObjectBrief>;

/** What an object is called, or else what it is. */
export function titleOf(object: Linked): string {
  return object.name === "" ? '""' : (object.name ?? object.class ?? object.type);
}

export function ObjectLink({ object }: { object: Linked }) {
  const title = titleOf(object);
  const hasOwnText = object.text !== undefined && !title.includes(object.text);
  return (
    <span class="object-link" title={title}>
      {object.type === "root" || !object.ptr ? (
        <b>{shortName(title)}</b>
      ) : (
        <StateLink to={{ address: referenceTo(object.ptr, object.id) }}>
          {shortName(title)}
        </StateLink>
      )}
      {hasOwnText && <q>{object.text}</q>}
      <span class="muted">
        {title !== object.type && `${object.type} `}
        <code>{object.ptr}</code>
      </span>
    </span>
  );
}
