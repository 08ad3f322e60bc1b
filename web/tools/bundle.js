// Bundles each page, and writes them all as the C file that src/pages/pages.h declares.
// usage: node tools/bundle.js OUT.c
import { build } from "esbuild";
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const PAGES = [
  { name: "PAGE_APP", entry: "app/main.tsx", connects: true },
  { name: "PAGE_OBJECTS", entry: "objects/page.tsx", connects: false },
  { name: "PAGE_EXPORT", entry: "export/page.tsx", connects: false },
];

// Their licences ask for this in every copy, and pages are passed around.
const NOTICES = ["preact", "@preact/signals"].map((name) => {
  const licence = readFileSync(new URL(`../node_modules/${name}/LICENSE`, import.meta.url), "utf8");
  return `/*! ${name}: ${licence.replace(/\s+/g, " ")}*/`;
});

async function bundle(entry) {
  const path = fileURLToPath(new URL(`../src/${entry}`, import.meta.url));
  const { outputFiles } = await build({
    entryPoints: [path],
    bundle: true,
    minify: true,
    banner: { js: NOTICES.join("\n") },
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

function policy({ script, style }, connects) {
  const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  return [
    "default-src 'none'",
    `script-src ${hash(script)}`,
    `style-src ${hash(style)}`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    ...(connects ? ["connect-src 'self'"] : []),
  ].join("; ");
}

// As numbers, since compilers need not take a string this long.
function cText(text) {
  const numbers = [...Buffer.from(text), 0].join(",").replace(/(.{90}\d*,)/g, "$1\n");
  return `(const char *)(const unsigned char[]){${numbers}}`;
}

let source = '// Made by web/tools/bundle.js.\n#include "pages/pages.h"\n';
for (const { name, entry, connects } of PAGES) {
  const page = await bundle(entry);
  const members = [page.script, page.style, policy(page, connects)].map(cText);
  source += `const struct page ${name} = {\n${members.join(",\n")}};\n`;
}
writeFileSync(process.argv[2], source);
