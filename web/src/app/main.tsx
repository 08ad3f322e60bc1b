import "../theme";
import { render } from "preact";
import { App } from "./App";
import { followListing } from "./library";
import "./frame.css";
import "./controls.css";
import "./views/views.css";

followListing();
render(<App />, document.getElementById("root") ?? document.body);
