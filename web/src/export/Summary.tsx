// The overview, with links to the page's own tabs.
import { useMemo } from "preact/hooks";
import { Overview } from "../components/Overview";
import type { Finding, Info } from "../model/types";
import { treeOf, type BriefFinding, type Payload } from "./payload";

function findingOf({ description, explanation, address, calls: [call] }: BriefFinding): Finding {
  const stack = call?.stack.map((frame) => ({ ...frame, module: "" })) ?? [];
  const time = call?.time ?? 0;
  return {
    kind: "",
    description,
    explanation,
    heap: "",
    address,
    block: null,
    time,
    thread: "",
    stack,
  };
}

function infoOf(payload: Payload): Info {
  const { run } = payload;
  return {
    ...run,
    allocations: treeOf(payload, "allocations", "callers")?.count ?? 0,
    complete: run.warnings.length === 0,
    started: run.started || null,
    host: "",
    file: { bytes: 0, state: "" },
    // The overview only counts them.
    heaps: new Array<Info["heaps"][number]>(run.heaps),
    marks: [],
  };
}

export function Summary({ payload }: { payload: Payload }) {
  const shown = useMemo(() => {
    const topics = ["peak", "live", "leaked", "growing", "temporary"] as const;
    const trees = topics.map((topic) => [topic, treeOf(payload, topic, "line")] as const);
    const report = {
      ...Object.fromEntries(trees),
      findings: payload.findings.map(findingOf),
      ended_by: payload.endedBy.map(findingOf),
    };
    return { info: infoOf(payload), report };
  }, [payload]);
  return (
    <Overview
      {...shown}
      findingCount={payload.findingCount}
      areFindingsJudged={payload.findingsJudged}
      rss={payload.rss ?? null}
      link={(topic) => (topic === "rss" ? undefined : `#${topic}`)}
    />
  );
}
