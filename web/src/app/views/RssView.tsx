// Where resident memory is, and who made the mappings.
import type { Options } from "../../components/Choice";
import { Lines, rssLines } from "../../components/Overview";
import { formatSigned, formatSize, formatTime } from "../../model/format";
import type { Residency } from "../../model/types";
import { getChoice } from "../route";
import { cursorText, hasRange, plainHref, rangeTexts } from "../state";
import { TreePane } from "../TreePane";
import type { ViewProps } from "../useQuery";
import type { TreeSource } from "../useTree";
import { Caption, Mode } from "./questions";

const MAPPINGS: Options<"resident_mappings" | "mappings"> = [
  ["resident_mappings", "Resident"],
  ["mappings", "Mapped"],
];

function Parts({ residency, signed }: { residency: Residency; signed: boolean }) {
  const { resident, time = 0 } = residency;
  return (
    <aside class="details before" aria-label="Resident memory">
      {resident === null ? (
        <p class="notice">Resident memory was not measured in this recording.</p>
      ) : (
        <div class="scrolls">
          <p class="figure">
            <b>{signed ? formatSigned(resident, formatSize) : formatSize(resident)}</b>{" "}
            <span class="muted">
              {signed ? "over the range" : `resident at ${formatTime(time)}`}
            </span>
          </p>
          <Lines lines={rssLines(residency, signed)} />
          <p class="muted">
            Pinned slack is the rest of the pages that live blocks lie in.{" "}
            <a href={plainHref("fragmentation")}>Fragmentation</a> says whose they are.
          </p>
        </div>
      )}
    </aside>
  );
}

export function RssView({ trace }: ViewProps) {
  const signed = hasRange();
  const source: TreeSource = {
    entry: trace,
    command: "rss",
    parameters: signed ? rangeTexts() : { at: cursorText() },
    member: getChoice("mode", MAPPINGS),
    signed,
    label: "Mappings",
    ifEmpty: "No mapping that the program made counts here.",
  };
  return (
    <TreePane<Residency>
      trace={trace}
      source={source}
      aside={(residency) => <Parts residency={residency} signed={signed} />}
    >
      <Mode options={MAPPINGS} />
      <Caption>
        The tree says who made the mappings.{" "}
        {signed ? "This is growth over the range." : "Drag with Shift to see growth over a range."}
      </Caption>
    </TreePane>
  );
}
