// A worker: it runs the engine on the page's files, one task at a time.
import { BlobFile } from "./blobFile";
import { Engine, OutOfMemory, type Host } from "./engine";
import { refusal, type Order, type Outcome, type Report, type Task } from "./messages";

const FAILED = 422;
const USE_MEMTRACE = "`memtrace open FILE` does not have a browser's limits";

/** By descriptor. Those of the page's files last, since a kept session goes on reading them. */
const files = new Map<number, BlobFile>();
const descriptors = new Map<string, number>();
let nextFd = 0;

let engine: Engine | undefined;
let task: Task;
let outcome: Partial<Outcome>;
let percentRead: number;

function report(message: Report) {
  postMessage(message);
}

function adopt(file: BlobFile): number {
  files.set(nextFd, file);
  return nextFd++;
}

function fileOf(fd: number): BlobFile {
  return files.get(fd) as BlobFile;
}

function reportProgress(fd: number, offset: number) {
  if (task.kind !== "add" || fd !== descriptors.get(task.name)) return;
  const percent = Math.floor((100 * offset) / fileOf(fd).blob.size);
  if (percent !== percentRead) report({ progress: (percentRead = percent) / 100 });
}

const host: Host = {
  open(name) {
    const blob = task.files.get(name);
    if (blob && !descriptors.has(name)) descriptors.set(name, adopt(new BlobFile(blob)));
    return descriptors.get(name) ?? -1;
  },
  create: () => adopt(new BlobFile()),
  close: (fd) => files.delete(fd),
  size: (fd) => fileOf(fd).blob.size,
  read(fd, offset, into) {
    reportProgress(fd, offset);
    return fileOf(fd).read(offset, into);
  },
  append: (fd, bytes) => fileOf(fd).append(bytes),
  replace: (fd) => (outcome.converted = fileOf(fd).blob),
  reply: (status, text) => (outcome.reply = { status, text }),
};

function explain(error: unknown) {
  if (error instanceof OutOfMemory)
    return refusal(FAILED, "this needs more memory than the browser gives a page", USE_MEMTRACE);
  if (error instanceof DOMException) {
    const cause = "it has changed or moved since it was chosen, or is a folder";
    return refusal(FAILED, `the browser cannot read the file: ${cause}`, "drop it here again");
  }
  return refusal(FAILED, `the engine failed (${String(error)})`, USE_MEMTRACE);
}

async function run(order: Order): Promise<Outcome> {
  task = order.task;
  outcome = {};
  try {
    engine ??= await Engine.start(order.module, host);
    if (task.kind === "add") engine.add(task.name);
    else engine.ask(task.words, order.isWorkerKept);
    return outcome as Outcome;
  } catch (error) {
    return { reply: explain(error), isBroken: true };
  }
}

onmessage = async ({ data }: MessageEvent<Order>) => report({ outcome: await run(data) });
