// The viewer's tests that run in every browser: its answers must be those of the native engine.
import { expect } from "@playwright/test";
import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { game, GAME, scripted } from "./app";
import { sampleDump } from "./dumps";
import { MEMTRACE, memtrace, ROOT, scratchDirectory, startServer } from "./memtrace";

type Reply = { status: number; text: string };

/** The little that these tests need of a browser's page. */
export type Driver = {
  goto(url: string): Promise<unknown>;
  choose(paths: string[]): Promise<unknown>;
  evaluate<T>(script: string): Promise<T>;
};

const PYTHON = process.env.PYTHON ?? "/usr/bin/python3";

let viewerUrl: string | undefined;

export function viewer(): string {
  if (!viewerUrl) {
    const path = join(scratchDirectory(), "viewer.html");
    writeFileSync(path, memtrace("generate", "viewer"));
    viewerUrl = pathToFileURL(path).href;
  }
  return viewerUrl;
}

export function known(name: string): string {
  const script = readFileSync(join(ROOT, "tests/programs/query", `${name}.script`), "utf8");
  return scripted(script, `${name}-script.memtrace`);
}

function send(driver: Driver, path: string): Promise<Reply> {
  return driver.evaluate(`memtrace.send(${JSON.stringify(path)})`);
}

async function drop(driver: Driver, paths: string[]) {
  await driver.goto(viewer());
  await driver.choose(paths);
  const count = async () => JSON.parse((await send(driver, "/api/traces")).text).traces.length;
  await expect.poll(count).toBe(paths.length);
}

/** Each question is `COMMAND?PARAMETERS`. Returns how many were answered, and not refused. */
async function expectSameAnswers(driver: Driver, questions: Record<string, string[]>) {
  const files = Object.keys(questions);
  const server = await startServer("open", ...files);
  const { origin, searchParams } = new URL(server.url);
  const headers = { Authorization: `Bearer ${searchParams.get("token")}` };
  await drop(driver, files);
  let answered = 0;
  for (const file of files) {
    for (const question of questions[file]) {
      const path = `/api/traces/${encodeURIComponent(basename(file))}/${question}`;
      const [response, reply] = await Promise.all([
        fetch(origin + path, { headers }),
        send(driver, path),
      ]);
      const native = { status: response.status, text: (await response.text()).trimEnd() };
      expect({ ...reply, text: reply.text.trimEnd() }, path).toEqual(native);
      answered += Number(response.ok);
    }
  }
  await server.stop();
  return answered;
}

/** Every command, so that a new query is compared without being listed here. */
function everyCommand(): string[] {
  const commands = [...memtrace("--help").matchAll(/^ {2}([a-z]+) {2,}/gm)].map(([, name]) => name);
  // These are actions of the server's, and a replay needs processes.
  return commands.filter((name) => !["mark", "resolve", "replay"].includes(name));
}

const BEYOND_32_BITS = 2 ** 32 + 1;

async function expectSameOnTraces(driver: Driver): Promise<void> {
  const sampled = join(scratchDirectory(), "sampled.memtrace");
  memtrace("record", "--sample=4k", "-o", sampled, "--", GAME);
  const lines = ["thread 1 t", "stack main big", "malloc 0x7f0000000000 0x500000000", "at 5000"];
  const huge = scripted([...lines, "malloc 0xffffffff00000000 16"].join("\n"), "huge.memtrace");
  const answered = await expectSameAnswers(driver, {
    [game()]: [
      ...everyCommand(),
      "heap?at=peak&by=callers",
      "heap?at=Level 1 loaded&by=scope:asset,size,age&sort=name",
      "allocations?temporary&by=line",
      "delta?from=Level 1 start&to=Level 1 loaded&net",
      "blocks?sort=size&top=300&skip=10",
      "timeline?points=500&by=thread",
      "fragmentation?heap=Main&at=peak",
      "objects?find=a&top=50",
      "diff?other=sampled.memtrace",
      "heap?heap=Mian",
      "heap?nonsense=1",
      `objects?top=5&skip=${BEYOND_32_BITS}`,
      `timeline?points=${BEYOND_32_BITS}`,
    ],
    [sampled]: ["heap?at=peak", "allocations"],
    [huge]: ["heap?min-size=4.5GiB", "blocks", "search?address=0x7f04ffffffff", "fragmentation"],
    [known("troubles")]: ["findings", `findings?skip=${BEYOND_32_BITS}`],
  });
  expect(answered).toBeGreaterThan(30);
}

async function expectSameOnOtherFiles(driver: Driver): Promise<void> {
  const legacy = scratchDirectory();
  execFileSync(PYTHON, ["-B", join(ROOT, "tests/cli/legacy_files.py"), legacy]);
  const ofDump = ["objects?summary", "objects?map", "retained"];
  const ofLegacy = ["heap?at=peak", "allocations?by=scope:asset", "fragmentation?at=peak"];
  const answered = await expectSameAnswers(driver, {
    [join(legacy, "v4.mtrace")]: ofLegacy,
    [join(legacy, "game.stream")]: ofLegacy,
    [sampleDump("current.json")]: [...ofDump, "objects", "diff?other=2021.json"],
    [sampleDump("2021.json")]: ["objects?find=session"],
    [sampleDump("stamped.log.gz")]: ofDump,
    [sampleDump("wide.json")]: ["objects"],
    [sampleDump("mem_info.log")]: ["objects?map&dump=1", "objects?map&dump=2"],
  });
  expect(answered).toBe(18);
}

async function expectSameBeyond4GiB(driver: Driver): Promise<void> {
  const padded = join(scratchDirectory(), "padded.memtrace");
  execFileSync(PYTHON, ["-B", join(ROOT, "tests/cli/padded_trace.py"), game(), padded]);
  const questions = ["info?quick", "heap?at=peak", "blocks?at=Level 1 loaded&top=20", "leaks"];
  expect(await expectSameAnswers(driver, { [padded]: questions })).toBe(questions.length);
}

async function expectSameOnDamage(driver: Driver): Promise<void> {
  const directory = scratchDirectory();
  const whole = readFileSync(game());
  const save = (name: string, bytes: Uint8Array) => {
    writeFileSync(join(directory, name), bytes);
    return join(directory, name);
  };
  const flipped = (offset: number) => whole.map((byte, at) => (at === offset ? ~byte : byte));
  const middle = whole.length >> 1;
  await expectSameAnswers(driver, {
    [save("cut.memtrace", whole.subarray(0, middle))]: ["info", "heap"],
    [save("flipped.memtrace", flipped(middle))]: ["info", "allocations?by=thread"],
  });
  const { lacks } = JSON.parse((await send(driver, "/api/traces/flipped.memtrace/info")).text);
  expect(lacks[0].text).toContain("the trace is damaged at byte");

  save("header.memtrace", flipped(25));
  save("empty.memtrace", new Uint8Array());
  copyFileSync(GAME, join(directory, "program"));
  for (const name of ["header.memtrace", "empty.memtrace", "program"]) {
    const printed = spawnSync(MEMTRACE, ["info", name], { cwd: directory }).stderr.toString();
    const [, error] = /^error: (.*)$/m.exec(printed)!;
    await driver.goto("about:blank");
    await driver.goto(viewer());
    await driver.choose([join(directory, name)]);
    const shown = async () =>
      (await driver.evaluate<string>("document.body.innerText")).toLowerCase();
    await expect.poll(shown).toContain(error.replaceAll("`", "").toLowerCase());
  }
}

export const SAME_ANSWERS = {
  "every query answers as the native engine does": expectSameOnTraces,
  "so do legacy files and dumps": expectSameOnOtherFiles,
  "so does a file of over 4 GiB": expectSameBeyond4GiB,
  "a damaged file gets the command line's message": expectSameOnDamage,
};
