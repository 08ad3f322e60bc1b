// Several courses of resident memory over one run, on one scale.
import { formatSize, formatTime } from "../model/format";
import "./courses.css";

/** `bytes` has the most in each of equal steps of time. */
export type Course = { name: string; color: string; bytes: readonly number[]; isDashed: boolean };

type Props = {
  courses: readonly Course[];
  from: number;
  to: number;
  /** The name of one that is to stand out. */
  stressed?: string;
};

const HEIGHT = 100;

function stairs(bytes: readonly number[], top: number): string {
  return bytes
    .map((value, step) => {
      const y = (HEIGHT * (1 - value / top)).toFixed(2);
      return `${step ? "V" : "M0,"}${y}H${step + 1}`;
    })
    .join("");
}

export function RssCourses({ courses, from, to, stressed }: Props) {
  const top = Math.max(1, ...courses.map(({ bytes }) => Math.max(...bytes)));
  return (
    <figure class="courses">
      <span class="muted">{formatSize(top)}</span>
      <svg
        role="img"
        aria-label="Resident memory over the run"
        viewBox={`0 0 ${courses[0]?.bytes.length ?? 1} ${HEIGHT}`}
        preserveAspectRatio="none"
      >
        {courses.map(({ name, color, bytes, isDashed }) => (
          <path
            key={name}
            d={stairs(bytes, top)}
            stroke={color}
            stroke-dasharray={isDashed ? "3 3" : undefined}
            opacity={stressed === undefined || stressed === name ? 1 : 0.2}
          >
            <title>{name}</title>
          </path>
        ))}
      </svg>
      <figcaption class="muted">
        <span>{formatTime(from)}</span>
        <span>{formatTime(to)}</span>
      </figcaption>
    </figure>
  );
}
