// The exported page: the timeline, and under it the tab that the URL's fragment names.
import { useEffect, useMemo, useState } from "preact/hooks";
import { Choice, type Options } from "../components/Choice";
import { Timeline } from "../components/Timeline";
import { TreeExplorer } from "../components/TreeExplorer";
import { formatTime } from "../model/format";
import { isDark, toggleTheme } from "../theme";
import { FindingList } from "./FindingList";
import { treeOf, type Direction, type Payload, type Topic } from "./payload";
import { Summary } from "./Summary";

type Tab = "overview" | Topic | "findings";

const DIRECTIONS: Options<Direction> = [
  ["stack", "From main"],
  ["callers", "From the allocator"],
];

function tabsOf({ run, topics, findingCount }: Payload): Options<Tab> {
  return [
    ["overview", "Overview"],
    ["peak", "At the peak"],
    ...(topics.moment ? [["moment", `Live at ${formatTime(run.at)}`] as const] : []),
    ["live", "Live at the end"],
    ...(topics.leaked ? [["leaked", "Leaked"] as const] : []),
    ["growing", "Growing"],
    ["allocations", "Allocations"],
    ["temporary", "Temporary"],
    ["findings", findingCount ? `Findings (${findingCount})` : "Findings"],
  ];
}

function useFragment(): string {
  const [fragment, setFragment] = useState(location.hash);
  useEffect(() => {
    const follow = () => setFragment(location.hash);
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return fragment.slice(1);
}

function TopicTree({ payload, topic, label }: { payload: Payload; topic: Topic; label: string }) {
  const [direction, setDirection] = useState<Direction>("stack");
  const tree = useMemo(() => treeOf(payload, topic, direction), [payload, topic, direction]);
  const measure = topic === "allocations" || topic === "temporary" ? "count" : "bytes";
  return (
    tree && (
      <TreeExplorer key={topic} tree={tree} label={label} measure={measure}>
        <Choice label="Direction" value={direction} options={DIRECTIONS} onChange={setDirection} />
      </TreeExplorer>
    )
  );
}

export function ReportPage({ payload }: { payload: Payload }) {
  const { run } = payload;
  const [view, setView] = useState({ from: run.start, to: run.end });
  const fragment = useFragment();
  const tabs = tabsOf(payload);
  const [tab, label] = tabs.find(([name]) => name === fragment) ?? ["overview", ""];
  const times: Partial<Record<Tab, number>> = {
    peak: run.peak.time,
    moment: run.at,
    live: run.end,
  };
  return (
    <>
      <header class="toolbar">
        <span class="muted">memtrace</span>
        <h1 class="clipped">{run.name}</h1>
        {run.narrowing && <code class="clipped">{run.narrowing}</code>}
        <button onClick={toggleTheme}>{isDark.value ? "Light" : "Dark"}</button>
      </header>
      {run.warnings.length > 0 && (
        <ul class="caveats" aria-label="Warnings">
          {run.warnings.map((warning) => (
            <li>{warning}</li>
          ))}
        </ul>
      )}
      <Timeline
        info={run}
        data={payload.timeline}
        view={view}
        onView={setView}
        cursor={times[tab]}
      />
      <nav class="toolbar">
        {tabs.map(([name, text]) => (
          <a href={`#${name}`} aria-current={name === tab && "page"}>
            {text}
          </a>
        ))}
      </nav>
      <main class="column">
        {tab === "overview" ? (
          <Summary payload={payload} />
        ) : tab === "findings" ? (
          <FindingList
            findings={payload.findings}
            count={payload.findingCount}
            isJudged={payload.findingsJudged}
          />
        ) : (
          <TopicTree payload={payload} topic={tab} label={label} />
        )}
      </main>
    </>
  );
}
