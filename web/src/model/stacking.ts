// Piles a timeline's series on top of each other.

type Steps = readonly (number | null)[];

/**
 * The upper edge of each series. A step holds each series' own maximum, and those need not come at
 * one instant. Where they add up to more than the total's, they are scaled down to fit under it.
 */
export function stack(series: readonly Steps[], total: Steps): number[][] {
  const tops = series.map((): number[] => []);
  total.forEach((most, step) => {
    const sum = series.reduce((bytes, steps) => bytes + (steps[step] ?? 0), 0);
    const scale = Math.min(1, (most ?? 0) / (sum || 1));
    let top = 0;
    series.forEach((steps, i) => tops[i]?.push((top += (steps[step] ?? 0) * scale)));
  });
  return tops;
}
