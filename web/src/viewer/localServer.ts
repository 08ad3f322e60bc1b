// Answers the UI's requests in the page itself, as the server would.
import type { Reply, Transport } from "../app/api";
import type { Entry } from "../app/library";
import { Engine } from "./engine";
import { refusal } from "./messages";
import { WorkerPool, type Program } from "./workerPool";

const DONE = 200;
const FIRST_VIEW_MS = 2000;
const QUERY_PATH = /^\/api\/traces\/([^/]+)\/([^/?]*)(?:\?(.*))?$/s;

export class LocalServer implements Transport {
  private readonly files = new Map<string, Blob>();
  private readonly entries = new Map<string, Entry>();
  /** With those that are still being added. */
  private readonly takenNames = new Set<string>();
  private readonly firstAskedMs = new Map<string, number>();

  // Slow queries must not hold up those that follow the cursor. A dump takes long to load and its
  // queries are quick, so one worker does them all.
  private readonly forCursor: WorkerPool;
  private readonly forDumps: WorkerPool;
  private readonly forTheRest: WorkerPool;

  /** `everyQuery` are names and values that each request gets beside its own. */
  static async start(program: Program, everyQuery: readonly string[]): Promise<LocalServer> {
    return new LocalServer(program, await Engine.start(program.module), everyQuery);
  }

  private constructor(
    program: Program,
    private readonly engine: Engine,
    private readonly everyQuery: readonly string[],
  ) {
    this.forCursor = new WorkerPool(program, { size: 3, keepsWorkers: true });
    this.forDumps = new WorkerPool(program, { size: 1, keepsWorkers: true });
    this.forTheRest = new WorkerPool(program, { size: 2, keepsWorkers: false });
  }

  async send(path: string, { method = "GET", signal }: RequestInit): Promise<Reply> {
    if (path === "/api/traces") return json({ traces: [...this.entries.values()] });
    const [, encodedName, query = "", parameters] = QUERY_PATH.exec(path) ?? [];
    if (!encodedName || method !== "GET")
      return refusal(405, "the viewer only answers queries", "`memtrace open FILE` does the rest");
    const name = decodeURIComponent(encodedName);
    const entry = this.entries.get(name);
    if (!entry)
      return refusal(404, `there is no trace called "${name}"`, "drop the file onto this page");
    if (!query) return json(entry);

    const words = [query, name, ...this.everyQuery, ...[...new URLSearchParams(parameters)].flat()];
    if (words.some((word) => word.includes("\0")))
      return refusal(400, "a parameter holds a NUL", "leave it out");
    const task = { kind: "ask", files: this.files, words } as const;
    const pool = this.poolFor(entry, words);
    if (pool === this.forTheRest) await this.awaitFirstView(name);
    else if (!this.firstAskedMs.has(name)) this.firstAskedMs.set(name, performance.now());
    return (await pool.run(task, { signal })).reply;
  }

  async sendFile(file: File, onProgress: (share: number) => void): Promise<Reply> {
    const name = this.unusedName(file.name);
    this.takenNames.add(name);
    const task = { kind: "add", files: new Map([[name, file]]), name } as const;
    const { reply, converted } = await this.forTheRest.run(task, { onProgress });
    if (reply.status !== DONE) {
      this.takenNames.delete(name);
      return reply;
    }
    const entry = { ...(JSON.parse(reply.text) as Entry), id: this.entries.size + 1 };
    this.files.set(name, converted ?? file);
    this.entries.set(name, entry);
    return json(entry);
  }

  /** With few cores, the slow queries would double the time to a trace's first timeline and tree. */
  private async awaitFirstView(name: string) {
    const leftMs = (this.firstAskedMs.get(name) ?? -Infinity) + FIRST_VIEW_MS - performance.now();
    if (leftMs <= 0) return;
    const timeUp = new Promise((resolve) => setTimeout(resolve, leftMs));
    await Promise.race([timeUp, this.forCursor.finishRunning()]);
  }

  private poolFor(entry: Entry, words: readonly string[]): WorkerPool {
    if (entry.status === "dump") return this.forDumps;
    return this.engine.isRepeated(words) ? this.forCursor : this.forTheRest;
  }

  /** "app.memtrace", or else "app (2).memtrace" and so on. */
  private unusedName(wanted: string): string {
    let name = wanted;
    for (let number = 2; this.takenNames.has(name); number++)
      name = wanted.replace(/(\.[^.]*)?$/, ` (${number})$1`);
    return name;
  }
}

function json(value: unknown): Reply {
  return { status: DONE, text: JSON.stringify(value) };
}
