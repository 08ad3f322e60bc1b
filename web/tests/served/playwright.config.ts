// For a server that somebody else has started, as tests/cross does with memtrace.exe under Wine.
import { defineConfig } from "@playwright/test";
import usual from "../../playwright.config";

const browser = usual.projects!.find((project) => project.name === "browser");

export default defineConfig({ ...usual, projects: [{ ...browser, name: "served", testDir: "." }] });
