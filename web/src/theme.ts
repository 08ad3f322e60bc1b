// Light or dark, as the system says until the user chooses; and the theme's colours for canvases.
import { effect, signal } from "@preact/signals";
import "./theme.css";

const STORAGE_KEY = "memtrace-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const colors = new Map<string, string>();

// A browser may refuse storage, above all to a page from a file.
function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

function wantsDark(): boolean {
  const chosen = withStorage((storage) => storage.getItem(STORAGE_KEY));
  return chosen ? chosen === "dark" : system.matches;
}

export const isDark = signal(wantsDark());

system.addEventListener("change", () => (isDark.value = wantsDark()));
effect(() => {
  document.documentElement.style.colorScheme = isDark.value ? "dark" : "light";
  colors.clear();
});

export function toggleTheme(): void {
  const dark = (isDark.value = !isDark.value);
  withStorage((storage) => {
    if (dark === system.matches) storage.removeItem(STORAGE_KEY);
    else storage.setItem(STORAGE_KEY, dark ? "dark" : "light");
  });
}

/** A variable of theme.css, such as "--line", as a colour that a canvas takes. */
export function themeColor(variable: string): string {
  let color = colors.get(variable);
  if (color === undefined) {
    const probe = document.body.appendChild(document.createElement("span"));
    probe.style.color = `var(${variable})`;
    colors.set(variable, (color = getComputedStyle(probe).color));
    probe.remove();
  }
  return color;
}
