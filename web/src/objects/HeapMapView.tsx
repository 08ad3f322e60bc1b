// The heap as rows of cells, with each object in its type's colour.
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Choice, type Options } from "../components/Choice";
import { Tooltip } from "../components/Tooltip";
import { pointIn, useCanvas, useSize } from "../components/useCanvas";
import { formatRoundSize, formatSize, shortName } from "../model/format";
import { clamp } from "../model/scale";
import { StateLink } from "./links";
import { drawMap, GUTTER, MARGIN, shadeOf } from "./mapDrawing";
import { addressOf, gridOf, neighbour, objectAtCell } from "./mapGrid";
import { placeOfAddress, placeOfObject, rowOf, type Hit, type Place } from "./mapGrid";
import type { Address, GcTable, HeapMap, Reference } from "./source";

type Zoom = "near" | "far";

const ZOOMS: Options<Zoom> = [
  ["near", "Near"],
  ["far", "Far"],
];
// Near, the rows are those of the text map.
const COLUMNS: Record<Zoom, number> = { near: 64, far: 256 };
const MOST_CELL_PIXELS = 18;
const MOST_UNLETTERED_TYPES = 7;

type Props = {
  map: HeapMap;
  gc: GcTable | undefined;
  selected: { ptr: Address; bytes: number } | undefined;
  /** Changes when the selection is to be scrolled into view again. */
  revealCount: number;
  onSelect: (object: Reference) => void;
};

/** A dump's has. */
function hasLetters(map: HeapMap): boolean {
  return map.types[0]?.letter !== undefined;
}

function Legend({ map, gc }: Pick<Props, "map" | "gc">) {
  const listed = hasLetters(map) ? map.types : map.types.slice(0, MOST_UNLETTERED_TYPES);
  const swatch = (variable: string, opacity = 1) => (
    <i
      style={{ background: `color-mix(in srgb, var(${variable}) ${opacity * 100}%, var(--bg))` }}
    />
  );
  return (
    <ul class="object-legend" aria-label="Legend">
      {listed.map((type, rank) => {
        const { variable, opacity } = shadeOf(type, rank);
        return (
          <li title={`${type.name}: ${formatSize(type.bytes)}`}>
            {swatch(variable, opacity)}
            {type.letter && <code>{type.letter}</code>}
            <StateLink to={{ search: `${hasLetters(map) ? "type" : "class"}=${type.name}` }}>
              {shortName(type.name)}
            </StateLink>
          </li>
        );
      })}
      {listed.length < map.types.length && <li>{swatch("--series-7")}others</li>}
      {gc && <li>{swatch("--line")}in use, but not in the dump</li>}
      <li>
        {swatch(gc ? "--bg" : "--panel")}
        {gc ? "free" : hasLetters(map) ? "free, or not in the dump" : "no block"}
      </li>
    </ul>
  );
}

export function HeapMapView({ map, gc, selected, revealCount, onSelect }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(scroller);
  const [zoom, setZoom] = useState<Zoom>("near");
  const [scrollTop, setScrollTop] = useState(0);
  const [hover, setHover] = useState<{ hit: Hit; event: MouseEvent }>();

  const grid = useMemo(() => gridOf(map, COLUMNS[zoom]), [map, zoom]);
  const fitting = (size.width - GUTTER - MARGIN) / grid.columns;
  const cellPixels = clamp(Math.floor(fitting), 1, MOST_CELL_PIXELS);
  const place = useMemo(
    () => selected && placeOfAddress(grid, selected.ptr, selected.bytes),
    [grid, selected?.ptr, selected?.bytes],
  );
  const picture = { grid, types: map.types, gc, selected: place, cellPixels, scrollTop };
  useCanvas(
    canvas,
    size,
    (pen) => drawMap(pen, { ...picture, height: size.height }),
    Object.values(picture),
  );

  // A large object that is partly in view stays where it is: the user may just have clicked it.
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!place || !element || !size.height) return;
    const top = rowOf(grid, place) * cellPixels;
    const last = { ...place, offset: place.offset + Math.max(0, place.size - 1) };
    const isBelow = top + 2 * cellPixels > element.scrollTop + size.height;
    if (isBelow || rowOf(grid, last) * cellPixels < element.scrollTop)
      element.scrollTop = top - size.height / 3;
    setScrollTop(element.scrollTop);
  }, [place, revealCount, size.height > 0]);

  function hitOf(event: MouseEvent): Hit | undefined {
    const { x, y } = pointIn(event);
    const row = Math.floor((y + scrollTop - MARGIN) / cellPixels);
    return objectAtCell(grid, row, Math.floor((x - GUTTER) / cellPixels));
  }

  // Where blocks of a snapshot start at one address, the map has the outermost.
  function select(chosen: Place) {
    onSelect(hasLetters(map) ? addressOf(chosen) : `outer:${addressOf(chosen)}`);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.altKey || (event.key !== "ArrowRight" && event.key !== "ArrowLeft")) return;
    event.preventDefault();
    const next = neighbour(grid, place, event.key === "ArrowRight" ? 1 : -1);
    if (next) select(next);
  }

  const hovered = hover && placeOfObject(hover.hit.range, hover.hit.index);
  return (
    <>
      <div
        class="object-map"
        ref={scroller}
        tabIndex={0}
        role="application"
        aria-label="Heap map. The left and right arrows select objects."
        onScroll={(event) => {
          setScrollTop(event.currentTarget.scrollTop);
          setHover(undefined);
        }}
        onKeyDown={onKeyDown}
      >
        <div style={{ height: `${grid.rows * cellPixels + 2 * MARGIN}px` }}>
          <canvas
            ref={canvas}
            style={{ cursor: hover ? "pointer" : "default" }}
            onMouseMove={(event) => {
              const hit = hitOf(event);
              setHover(hit && { hit, event });
            }}
            onMouseLeave={() => setHover(undefined)}
            onClick={(event) => {
              const hit = hitOf(event);
              if (hit) select(placeOfObject(hit.range, hit.index));
            }}
          />
        </div>
      </div>
      <div class="object-map-footer">
        <Legend map={map} gc={gc} />
        <div>
          <Choice label="Zoom" value={zoom} options={ZOOMS} onChange={setZoom} />
          <span class="muted">{formatRoundSize(map.cell_size)} a cell</span>
        </div>
      </div>
      {hover && hovered && (
        <Tooltip at={hover.event}>
          <b>{map.types[hover.hit.range.types[hover.hit.index] ?? 0]?.name}</b>,{" "}
          {formatSize(hovered.size)} at <code>{addressOf(hovered)}</code>
        </Tooltip>
      )}
    </>
  );
}
