// Chooses a tree's axes.
import { useState } from "preact/hooks";
import { Select, type Options } from "../components/Choice";
import { Dialog } from "./controls";
import { navigate } from "./route";
import { axes, NEW_TREE } from "./state";

const CUSTOM = "custom";

const PERSPECTIVES: Options<string> = [
  ["heap,stack", "Heap/Stack"],
  ["heap,callers", "Heap/Stack (Reverse)"],
  ["heap,asset-type,asset-path,stack", "Heap/Asset Type/Asset Path"],
  ["asset-type,heap", "Asset Type/Heap"],
  ["heap,component,stack", "Heap/Component Type/Stack"],
  ["callers", "Callers"],
  ["function", "Function"],
  ["own-callers", "Line/Own callers"],
  ["type,own-callers", "Type/Line"],
  ["module,file,function", "Module/File/Function"],
  ["thread,stack", "Thread/Stack"],
  ["size,callers", "Size/Callers"],
  ["lifetime,callers", "Lifetime/Callers"],
  [CUSTOM, "Custom axes…"],
];

const AXES =
  "heap stack callers function line own-callers file module type thread size lifetime asset-type asset-path component";

type Props = { onChange: (axes: string) => void; onClose: () => void };

function AxesDialog({ onChange, onClose }: Props) {
  const [text, setText] = useState(axes());
  const chosen = text
    .split(",")
    .map((axis) => axis.trim())
    .filter(Boolean);
  const toggle = (axis: string) =>
    setText(
      (chosen.includes(axis) ? chosen.filter((it) => it !== axis) : [...chosen, axis]).join(),
    );
  return (
    <Dialog
      title="Custom axes"
      action="Apply"
      onSubmit={() => onChange(chosen.join())}
      onClose={onClose}
    >
      <label class="stacked">
        <span>
          Axes, from the root down; <code>scope:KIND</code> names a kind of scope
        </span>
        <input required value={text} onInput={(event) => setText(event.currentTarget.value)} />
      </label>
      <div class="toggles">
        {AXES.split(" ").map((axis) => (
          <button type="button" aria-pressed={chosen.includes(axis)} onClick={() => toggle(axis)}>
            {axis}
          </button>
        ))}
      </div>
    </Dialog>
  );
}

export function Perspective({ urlKey }: { urlKey: string }) {
  const [isEditing, setEditing] = useState(false);
  const change = (next: string) => navigate({ ...NEW_TREE, [urlKey]: next });
  return (
    <>
      <Select
        label="Group by"
        value={axes()}
        options={PERSPECTIVES}
        onChange={(next) => (next === CUSTOM ? setEditing(true) : change(next))}
      />
      {isEditing && <AxesDialog onChange={change} onClose={() => setEditing(false)} />}
    </>
  );
}
