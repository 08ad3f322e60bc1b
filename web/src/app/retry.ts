// A question that gets no answer is asked again until it does.
import { signal } from "@preact/signals";
import { request, type ApiError } from "./api";

const RETRY_MS = 1000;

/** How many are being asked again. What stands in their place on the screen is out of date. */
export const unanswered = signal(0);

export async function requestUntilAnswered<T>(path: string, abort?: AbortSignal): Promise<T> {
  let isCounted = false;
  try {
    for (;;) {
      try {
        return await request<T>(path, { signal: abort });
      } catch (error) {
        if ((error as ApiError).status || abort?.aborted) throw error;
      }
      if (!isCounted) unanswered.value++;
      isCounted = true;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  } finally {
    if (isCounted) unanswered.value--;
  }
}
