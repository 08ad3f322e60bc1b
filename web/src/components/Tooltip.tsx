import type { ComponentChildren } from "preact";
import "./components.css";

type Props = { at: { clientX: number; clientY: number }; children: ComponentChildren };

const GAP = 14;

/** Beside the pointer, on the side that has more room. */
export function Tooltip({ at: { clientX: x, clientY: y }, children }: Props) {
  const across =
    x < innerWidth * 0.6 ? { left: `${x + GAP}px` } : { right: `${innerWidth - x + GAP}px` };
  const down =
    y < innerHeight * 0.7 ? { top: `${y + GAP}px` } : { bottom: `${innerHeight - y + GAP}px` };
  return (
    <div class="tooltip" role="tooltip" style={{ ...across, ...down }}>
      {children}
    </div>
  );
}
