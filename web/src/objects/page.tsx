// The page that `memtrace objects --html` writes.
import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { readPayload } from "../payload";
import { isDark, toggleTheme } from "../theme";
import { messageOf } from "./loading";
import { ObjectsView } from "./ObjectsView";
import { unpackPage } from "./pageData";
import { pageSource } from "./pageSource";
import type { ObjectSource } from "./source";
import { stateFromHash, stateToHash, type ObjectsState } from "./state";

function Page({ title, source }: { title: string; source: ObjectSource }) {
  const [state, setState] = useState(() => stateFromHash(location.hash));
  useEffect(() => {
    const follow = () => setState(stateFromHash(location.hash));
    addEventListener("popstate", follow);
    return () => removeEventListener("popstate", follow);
  }, []);

  function change(next: ObjectsState, how: "push" | "replace") {
    setState(next);
    history[how === "push" ? "pushState" : "replaceState"](null, "", stateToHash(next));
  }

  return (
    <main class="object-page">
      <header class="toolbar">
        <h1 class="clipped">
          <span class="muted">memtrace</span> {title}
        </h1>
        <button onClick={toggleTheme}>{isDark.value ? "Light" : "Dark"} theme</button>
      </header>
      <ObjectsView source={source} state={state} onChange={change} />
    </main>
  );
}

async function content() {
  try {
    const data = unpackPage(await readPayload());
    return <Page title={data.title} source={pageSource(data)} />;
  } catch (error) {
    return (
      <p class="notice danger" role="alert">
        This page cannot read its data ({messageOf(error)}). Make it again with{" "}
        <code>memtrace objects DUMP --html FILE</code>, and open it in a current browser.
      </p>
    );
  }
}

void content().then((page) => render(page, document.getElementById("root") ?? document.body));
