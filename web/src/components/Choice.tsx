import { useId } from "preact/hooks";
import "./components.css";

export type Options<T extends string> = readonly (readonly [value: T, text: string])[];

type Props<T extends string> = {
  label: string;
  value: T;
  options: Options<T>;
  onChange: (value: T) => void;
};

/** One of a few, all in view. */
export function Choice<T extends string>({ label, value, options, onChange }: Props<T>) {
  const name = useId();
  return (
    <div class="choice" role="radiogroup" aria-label={label}>
      {options.map(([option, text]) => (
        <label key={option}>
          <input
            type="radio"
            name={name}
            checked={option === value}
            onChange={() => onChange(option)}
          />
          {text}
        </label>
      ))}
    </div>
  );
}

/** One of many. A value that is not among them is shown as it is. */
export function Select<T extends string>({ label, value, options, onChange }: Props<T>) {
  const isListed = options.some(([option]) => option === value);
  return (
    <select
      aria-label={label}
      title={label}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value as T)}
    >
      {!isListed && <option value={value}>{value}</option>}
      {options.map(([option, text]) => (
        <option value={option}>{text}</option>
      ))}
    </select>
  );
}

export type Display = "table" | "flame";

export const DISPLAYS: Options<Display> = [
  ["table", "Table"],
  ["flame", "Flame graph"],
];
