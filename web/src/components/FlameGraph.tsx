import { useMemo, useRef, useState } from "preact/hooks";
import { boxAlong, boxAt, layOutFlame, neighbour, type Box } from "../model/flame";
import {
  counted,
  formatCount,
  formatOrigin,
  formatShare,
  formatSigned,
  formatSize,
  shortName,
} from "../model/format";
import { clamp } from "../model/scale";
import { showsText, childId, OTHER, pathOf, ROOT_ID, shownName, type Path } from "../model/tree";
import type { Tree } from "../model/types";
import { isDark, themeColor } from "../theme";
import { Tooltip } from "./Tooltip";
import type { TreeProps } from "./TreeTable";
import { DOUBLE_CLICK_MS, fitText, pointIn, useCanvas, useSize, type Pen } from "./useCanvas";

type Props = TreeProps & {
  /** The path of `tree`'s root. Other paths start at the real root too. */
  focus: Path;
  onFocus: (path: Path) => void;
};

const BOX_HEIGHT = 19;
const LEAST_LABELLED_WIDTH = 28;
const OWN_HUE = 32;
const LIBRARY_HUE = 210;

function fillOf({ node, growth, foldedFrom }: Box, signed: boolean, match: string): string {
  const dark = isDark.peek();
  if (match && showsText(node, match)) return themeColor("--match");
  if (signed) {
    // A node in which growth and shrinking nearly cancel out is paler, but still shows its sign.
    const strength = growth ? 0.45 + 0.55 * Math.abs(growth) : 0;
    const lightness = dark ? 24 + 14 * strength : 92 - 18 * strength;
    return `hsl(${growth > 0 ? 6 : 212} ${(dark ? 58 : 82) * strength}% ${lightness}%)`;
  }
  if (node.name === OTHER || foldedFrom) return themeColor("--hover");
  if (node.file === undefined || match) return themeColor("--line");
  // One hue for a file, so that its frames belong together.
  const hue =
    (node.own ? OWN_HUE : LIBRARY_HUE) - 15 + (childId(ROOT_ID, node.file || node.name) % 30);
  const shade = childId(ROOT_ID, node.name) % 8;
  return frameColor(hue, node.own ?? false, shade);
}

function frameColor(hue: number, isOwn: boolean, shade: number): string {
  return isDark.value
    ? `hsl(${hue} ${isOwn ? 55 : 22}% ${28 + shade}%)`
    : `hsl(${hue} ${isOwn ? 90 : 35}% ${76 + shade}%)`;
}

function labelOf({ node, foldedFrom }: Box): string {
  const name = shortName(shownName(node));
  if (!foldedFrom) return name;
  return `▸ ${foldedFrom.count} rows, from ${shortName(shownName(foldedFrom.node))} to ${name}`;
}

function ColorKey() {
  return (
    <span class="flame-key muted">
      <i style={{ background: frameColor(OWN_HUE, true, 0) }} /> Own code
      <i style={{ background: frameColor(LIBRARY_HUE, false, 0) }} /> Libraries
    </span>
  );
}

export function amountText({ bytes, count }: Tree, signed = false): string {
  return signed
    ? `${formatSigned(bytes, formatSize)}, ${formatSigned(count, (n) => counted(n, "block"))}`
    : `${formatSize(bytes)} in ${counted(count, "block")}`;
}

function Trail({ focus, onFocus }: Pick<Props, "focus" | "onFocus">) {
  if (!focus.length) return null;
  return (
    <nav class="trail" aria-label="Zoomed into">
      {["Everything", ...focus].map(
        (name, depth) =>
          (depth === 0 || depth > focus.length - 5) && (
            <button
              class="link clipped"
              title={name}
              onClick={() => onFocus(focus.slice(0, depth))}
            >
              {shortName(name)}
            </button>
          ),
      )}
    </nav>
  );
}

export function FlameGraph(props: Props) {
  const { tree, focus, selected, measure = "bytes", signed = false, onFocus, onSelect } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const pendingClick = useRef<ReturnType<typeof setTimeout> | undefined>(undefined);
  const size = useSize(scroller);
  const [scrollTop, setScrollTop] = useState(0);
  const [hover, setHover] = useState<{ box: Box; at: MouseEvent }>();
  const match = props.match?.toLowerCase() ?? "";
  const isInside = focus.every((name, depth) => selected?.[depth] === name);
  const inside = selected && isInside ? selected.slice(focus.length) : undefined;
  const layOut = (foldsChains: boolean) =>
    layOutFlame(tree, measure, 0.5 / (size.width || 1), foldsChains);
  const folded = useMemo(() => layOut(true), [tree, measure, size.width]);
  // A fold must not hide what is searched for or selected. Once open, it stays so under the pointer.
  const openedAt = useRef<string | undefined>(undefined);
  const hasFold = folded.some((level) => level.some((box) => box.foldedFrom));
  if (hasFold && inside && !boxAlong(folded, inside)) openedAt.current = JSON.stringify(focus);
  const isOpen = hasFold && (!!match || openedAt.current === JSON.stringify(focus));
  const levels = useMemo(() => (isOpen ? layOut(false) : folded), [folded, isOpen]);
  const current = inside && boxAlong(levels, inside);
  const fullPath = (box: Box) => [...focus, ...pathOf(box)];

  function drawBox(pen: Pen, box: Box) {
    const [x, y] = [box.x * size.width, box.depth * BOX_HEIGHT - scrollTop];
    const width = box.width * size.width;
    pen.fillStyle = fillOf(box, signed, match);
    pen.fillRect(x, y, width > 2 ? width - 1 : width, BOX_HEIGHT - 1);
    if (width < LEAST_LABELLED_WIDTH) return;
    const format = measure === "bytes" ? formatSize : formatCount;
    const amount = signed ? formatSigned(box.node[measure], format) : format(box.node[measure]);
    const name = labelOf(box);
    const both = `${name}  ${amount}`;
    const text = pen.measureText(both).width < width - 8 ? both : fitText(pen, name, width - 8);
    pen.fillStyle = themeColor("--text");
    pen.fillText(text, x + 4, y + BOX_HEIGHT / 2);
  }

  useCanvas(
    canvas,
    size,
    (pen) => {
      const first = Math.floor(scrollTop / BOX_HEIGHT);
      for (const level of levels.slice(first, first + size.height / BOX_HEIGHT + 2))
        for (const box of level) drawBox(pen, box);
      if (!current) return;
      pen.strokeStyle = themeColor("--text");
      pen.lineWidth = 2;
      const y = current.depth * BOX_HEIGHT - scrollTop;
      pen.strokeRect(
        current.x * size.width + 1,
        y + 1,
        current.width * size.width - 3,
        BOX_HEIGHT - 3,
      );
    },
    [levels, scrollTop, current, match, signed],
  );

  function withBox(act: (box: Box, event: MouseEvent) => void, otherwise?: () => void) {
    return (event: MouseEvent) => {
      const { x, y } = pointIn(event);
      const box = boxAt(levels, Math.floor((y + scrollTop) / BOX_HEIGHT), x / size.width);
      if (box) act(box, event);
      else otherwise?.();
    };
  }

  // The first selection may open a panel, which would move the boxes under a double click.
  function click(box: Box, event: MouseEvent) {
    if (event.detail > 1) return;
    if (selected) onSelect(fullPath(box));
    else pendingClick.current = setTimeout(() => onSelect(fullPath(box)), DOUBLE_CLICK_MS);
  }

  function zoom(box: Box) {
    clearTimeout(pendingClick.current);
    const isFolded = box.node.name === OTHER;
    onFocus(box.parent && !isFolded ? fullPath(box) : fullPath(box).slice(0, -1));
    scroller.current?.scrollTo(0, 0);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.altKey) return;
    if (event.key === "Enter" && current) zoom(current);
    if (event.key === "Backspace") onFocus(focus.slice(0, -1));
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    const next = current ? neighbour(levels, current, event.key) : levels[0]?.[0];
    if (!next) return;
    onSelect(fullPath(next));
    const top = next.depth * BOX_HEIGHT;
    scroller.current?.scrollTo(0, clamp(scrollTop, top + BOX_HEIGHT - size.height, top));
  }

  return (
    <div class="flame">
      <div class="flame-bar">
        <Trail focus={focus} onFocus={onFocus} />
        {!signed && <ColorKey />}
      </div>
      <div
        class="flame-scroller"
        ref={scroller}
        tabIndex={0}
        role="application"
        aria-roledescription="flame graph"
        aria-label={`${props.label}: ${amountText(tree, signed)}. Arrows select, and Enter zooms.`}
        onKeyDown={onKeyDown}
        onScroll={(event) => setScrollTop(event.currentTarget.scrollTop)}
      >
        <div style={{ height: `${levels.length * BOX_HEIGHT}px` }}>
          <canvas
            ref={canvas}
            onMouseMove={withBox(
              (box, at) => setHover({ box, at }),
              () => setHover(undefined),
            )}
            onMouseLeave={() => setHover(undefined)}
            onClick={withBox(click)}
            onDblClick={withBox(zoom)}
            onContextMenu={withBox((box, event) => {
              if (!props.onMenu) return;
              event.preventDefault();
              props.onMenu(fullPath(box), box.node, { x: event.clientX, y: event.clientY });
            })}
          />
        </div>
      </div>
      {hover && (
        <Tooltip at={hover.at}>
          <b>{shownName(hover.box.node)}</b>
          <div class="muted">{formatOrigin(hover.box.node)}</div>
          {amountText(hover.box.node, signed)}
          {!signed && ` (${formatShare(hover.box.node[measure], tree[measure])})`}
          <div class="muted">
            {hover.box.foldedFrom ? "Click to unfold" : "Double-click to zoom"}
          </div>
        </Tooltip>
      )}
    </div>
  );
}
