// The server's traces.
import { useRef, useState } from "preact/hooks";
import { VirtualList, type RowAttributes } from "../../components/VirtualList";
import { shellWord } from "../../model/format";
import { act } from "../api";
import { isLive, refreshListing, type Entry, type Listing } from "../library";
import { attempt } from "../notices";
import { follow } from "../route";
import { traceHref } from "../state";
import { addFiles, DeleteDialog, download, RecordingActions, ResolveButton } from "../traceActions";
import { TraceCells, TraceHeader } from "./TraceRow";

function HowToRecord({ listing: { collector, directory } }: { listing: Listing }) {
  const destination = collector
    ? `--connect ${shellWord(collector)}`
    : `-o ${shellWord(`${directory ? `${directory}/` : ""}app.memtrace`)}`;
  return (
    <div class="notice welcome">
      <h2>No traces yet</h2>
      <p>Record a program{directory && ", and it shows up here while it runs"}:</p>
      <pre>memtrace record {destination} -- PROGRAM</pre>
      <p>Or drop a trace or an object dump onto this page.</p>
    </div>
  );
}

function FilePicker() {
  const picker = useRef<HTMLInputElement>(null);
  return (
    <>
      <button title="Or drop one onto this page" onClick={() => picker.current?.click()}>
        Add a file…
      </button>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          addFiles([...(currentTarget.files ?? [])]);
          currentTarget.value = "";
        }}
      />
    </>
  );
}

export function TracesView({ listing }: { listing: Listing }) {
  const root = useRef<HTMLDivElement>(null);
  const [selectedName, select] = useState<string>();
  const [renaming, setRenaming] = useState<string>();
  const [deleting, setDeleting] = useState<Entry>();
  const [search, setSearch] = useState("");
  const entries = listing.traces
    .filter(({ name, program }) =>
      `${name} ${program}`.toLowerCase().includes(search.toLowerCase()),
    )
    .sort((a, b) => (b.started ?? "").localeCompare(a.started ?? ""));
  const index = Math.max(
    0,
    entries.findIndex(({ name }) => name === selectedName),
  );
  const entry = entries[index];
  const open = () => entry && follow(traceHref(entry.name));
  const startRenaming = () => setRenaming(entry?.name);
  const askToDelete = () => entry && !isLive(entry) && setDeleting(entry);

  function endRenaming(name?: string) {
    setRenaming(undefined);
    root.current?.querySelector<HTMLElement>(".list")?.focus();
    if (!renaming || !name || name === renaming) return;
    attempt(async () => {
      select((await act<Entry>(renaming, "rename", { name })).name);
      await refreshListing();
    });
  }

  function onKeyDown(event: KeyboardEvent) {
    const action = { Enter: open, F2: startRenaming, Delete: askToDelete }[event.key];
    if (action) event.preventDefault();
    action?.();
  }

  function renderRow(at: number, attributes: RowAttributes) {
    const it = entries[at];
    return (
      it && (
        <div key={it.name} {...attributes} onDblClick={() => setRenaming(it.name)}>
          <TraceCells entry={it} onRenamed={renaming === it.name ? endRenaming : undefined} />
        </div>
      )
    );
  }

  return (
    <div class="column" ref={root}>
      <div class="toolbar">
        <button class="primary" disabled={!entry} onClick={open}>
          Open
        </button>
        <RecordingActions entry={entry} />
        <button disabled={!entry} title="F2, or a double click" onClick={startRenaming}>
          Rename
        </button>
        <ResolveButton entry={entry} />
        <button disabled={!entry} onClick={() => entry && download(entry)}>
          Download
        </button>
        <button disabled={!entry || isLive(entry)} onClick={askToDelete}>
          Delete…
        </button>
        <span class="spacer" />
        <input
          type="search"
          aria-label="Find a trace"
          placeholder="Find a trace"
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
        <FilePicker />
      </div>
      {!listing.traces.length ? (
        <HowToRecord listing={listing} />
      ) : !entries.length ? (
        <p class="notice">No trace has that in its name.</p>
      ) : (
        <VirtualList
          label="Traces"
          class="trace-table"
          header={<TraceHeader />}
          count={entries.length}
          selected={index}
          onSelect={(next) => select(entries[next]?.name)}
          onKeyDown={onKeyDown}
          row={renderRow}
        />
      )}
      <footer class="footer muted">
        {entry?.problem && <span class="danger">{entry.problem}</span>}
        {listing.directory && (
          <span>
            Traces are in <code>{listing.directory}</code>
          </span>
        )}
        {listing.collector && (
          <span>
            Programs connect to <code>{listing.collector}</code>
          </span>
        )}
      </footer>
      {deleting && <DeleteDialog entry={deleting} onClose={() => setDeleting(undefined)} />}
    </div>
  );
}
