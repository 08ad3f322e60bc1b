// Whether the timeline has something to show. Slow queries wait for that, so as not to delay it.
import { signal } from "@preact/signals";

export const hasFirstChart = signal(false);
