import "../theme";
import { render } from "preact";
import { App } from "./App";
import "./frame.css";
import "./controls.css";
import "./views/views.css";

export function showApp(): void {
  render(<App />, document.getElementById("root") ?? document.body);
}
