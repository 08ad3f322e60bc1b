// Bundles each page, and writes them all as the C file that src/pages/pages.h declares.
// usage: node tools/bundle.js OUT.c [ENGINE.wasm]      (without the engine, there is no viewer)
import { build } from "esbuild";
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

const [outputPath, enginePath] = process.argv.slice(2);

// Their licences ask for these in every copy, and pages are passed around.
function notice(name, path) {
  return `/*! ${name}: ${readFileSync(path, "utf8").replace(/\s+/g, " ").replaceAll("*/", "")}*/\n`;
}

const UI_NOTICES = ["preact", "@preact/signals"]
  .map((name) => notice(name, new URL(`../node_modules/${name}/LICENSE`, import.meta.url)))
  .join("");

async function bundle(entry, { notices = "", define = {} } = {}) {
  const path = fileURLToPath(new URL(`../src/${entry}`, import.meta.url));
  const { outputFiles } = await build({
    entryPoints: [path],
    bundle: true,
    minify: true,
    banner: { js: notices },
    define,
    write: false,
    outdir: "unused",
    target: "es2022",
    logLevel: "warning",
  });
  const text = (suffix) => outputFiles.find((file) => file.path.endsWith(suffix))?.text ?? "";
  // esbuild escapes the closing tags, but after "<!--" a browser reads those differently.
  if (text(".js").includes("<!--")) throw new Error(`${entry} holds "<!--", so cannot be inlined`);
  return { script: text(".js"), style: text(".css") };
}

/** Nothing is allowed but the page's own script and style, and what the options add. */
function policy({ script, style }, { scriptMay = "", more }) {
  const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  return [
    "default-src 'none'",
    `script-src ${hash(script)} ${scriptMay}`.trim(),
    `style-src ${hash(style)}`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    more,
  ].join("; ");
}

// As numbers, since compilers need not take a string this long.
function cText(text) {
  const numbers = [...Buffer.from(text), 0].join(",").replace(/(.{90}\d*,)/g, "$1\n");
  return `(const char *)(const unsigned char[]){${numbers}}`;
}

function cPage(name, page, allowed) {
  const members = [page.script, page.style, policy(page, allowed)].map(cText);
  return `const struct page ${name} = {\n${members.join(",\n")}};\n`;
}

async function app() {
  const page = await bundle("app/main.tsx", { notices: UI_NOTICES });
  return cPage("PAGE_APP", page, { more: "connect-src 'self'" });
}

async function viewer() {
  if (!enginePath) return "const struct page PAGE_VIEWER = {0};\n";
  const page = await bundle("viewer/main.tsx", {
    notices: UI_NOTICES + notice("The engine's libraries", enginePath.replace(/wasm$/, "notices")),
    define: {
      PACKED_ENGINE: JSON.stringify(gzipSync(readFileSync(enginePath)).toString("base64")),
      WORKER_SCRIPT: JSON.stringify((await bundle("viewer/worker.ts")).script),
    },
  });
  // A worker that is made from a Blob has its page's policy, so it can send nothing either.
  return cPage("PAGE_VIEWER", page, { scriptMay: "'wasm-unsafe-eval'", more: "worker-src blob:" });
}

const heading = '// Made by web/tools/bundle.js.\n#include "pages/pages.h"\n';
writeFileSync(outputPath, heading + (await app()) + (await viewer()));
