// A tree from the server, as a table or a flame graph, with its menu.
import { useState } from "preact/hooks";
import { FlameGraph } from "../components/FlameGraph";
import { TreeTable } from "../components/TreeTable";
import type { Point } from "../components/useCanvas";
import { ancestorIds, isEmpty, isLineRow, OTHER, shownName, type Path } from "../model/tree";
import type { Tree } from "../model/types";
import { request, saveOption, type Parameters } from "./api";
import { Menu, type MenuItem } from "./controls";
import { epoch } from "./library";
import { Answer, attempt, tell } from "./notices";
import { adjust, get, getAll, navigate } from "./route";
import { useShortcuts } from "./shortcuts";
import { NARROWING, NEW_TREE, selecting } from "./state";
import { opening, treeIn, type TreeSource, type TreeState } from "./useTree";

// The rows below the frame move up, so the way to where it was stays open.
function withoutFrame(path: Path, name: string): Parameters {
  return { ...NEW_TREE, ...opening(ancestorIds([...path.filter((it) => it !== name), ""])) };
}

async function alwaysHide(path: Path, name: string) {
  const hidden = await request<string[]>("/api/options/SuppressedSymbols");
  await saveOption("SuppressedSymbols", [...new Set([...hidden, name])]);
  await saveOption("EnableSuppression", true);
  epoch.value++;
  adjust(withoutFrame(path, name));
  tell("It is now among the hidden symbols, in Options");
}

function menuItems(source: TreeSource, path: Path, node: Tree): MenuItem[] {
  const name = shownName(node);
  const ofFrame: MenuItem[] = [
    [
      "Hide this frame",
      () => navigate({ ...withoutFrame(path, name), hide: [...getAll("hide"), name] }),
    ],
    ["Always hide this frame", () => attempt(() => alwaysHide(path, name))],
    ["Keep only stacks through it", () => navigate({ in: [...getAll("in"), name] })],
  ];
  const zoom: MenuItem = [
    "Zoom the flame graph to it",
    () => navigate({ display: "flame", focus: path }),
  ];
  // A browser offers its clipboard only to HTTPS and to localhost.
  const copy: MenuItem = [
    "Copy the name",
    () => attempt(() => navigator.clipboard.writeText(name)),
  ];
  return [
    ...(node.file === undefined ? [] : ofFrame),
    ...(source.isTableOnly ? [] : [zoom]),
    ...(isSecureContext ? [copy] : []),
  ];
}

function Empty({ source, isZoomed }: { source: TreeSource; isZoomed: boolean }) {
  const keys = isZoomed ? ["focus"] : [...NARROWING, "match"].filter(get);
  if (!keys.length) return <p class="notice">{source.ifEmpty}</p>;
  const clear = () =>
    navigate({ ...NEW_TREE, ...Object.fromEntries(keys.map((key) => [key, undefined])) });
  return (
    <p class="notice">
      {isZoomed
        ? "The part that you zoomed into is empty here."
        : "Nothing here passes the search and the filters."}{" "}
      <button class="link" onClick={clear}>
        Show everything
      </button>
    </p>
  );
}

export function TreeBody({ state }: { state: TreeState }) {
  const { source, query, display, focus, shown, table } = state;
  const [menu, setMenu] = useState<{ at: Point; items: MenuItem[] }>();
  useShortcuts({ Escape: () => adjust(selecting(undefined)) });
  const onMenu = (path: Path, node: Tree, at: Point) =>
    node.name !== OTHER &&
    !isLineRow(node.name) &&
    setMenu({ at, items: menuItems(source, path, node) });
  return (
    <>
      <Answer query={query}>
        {(answer) => {
          const tree = treeIn(source, answer);
          if (isEmpty(tree)) return <Empty source={source} isZoomed={focus.length > 0} />;
          return display === "table" ? (
            <TreeTable {...shown} {...table} tree={tree} onMenu={onMenu} />
          ) : (
            <FlameGraph
              {...shown}
              tree={tree}
              focus={focus}
              onFocus={(path) => navigate({ focus: path })}
              onMenu={onMenu}
            />
          );
        }}
      </Answer>
      {menu && <Menu {...menu} onClose={() => setMenu(undefined)} />}
    </>
  );
}
