// The page of `memtrace export --format html`.
import { render } from "preact";
import { readJsonPayload } from "../payload";
import "../theme";
import type { Payload } from "./payload";
import { ReportPage } from "./ReportPage";
import "./page.css";

const root = document.getElementById("root") ?? document.body;

readJsonPayload<Payload>().then(
  (payload) => render(<ReportPage payload={payload} />, root),
  () => render(<p class="notice">This file is damaged or cut short. Export it again.</p>, root),
);
