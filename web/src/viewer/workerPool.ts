// Runs tasks on a few workers, in the order in which they come. WebAssembly cannot be interrupted
// and never gives memory back, so both are done by ending a worker.
import { refusal, type Order, type Outcome, type Report, type Task } from "./messages";

export type PoolOptions = {
  size: number;
  /** Otherwise each task gets a new worker. */
  keepsWorkers: boolean;
};

export type RunOptions = { signal?: AbortSignal | null; onProgress?: (share: number) => void };

export type Program = { module: WebAssembly.Module; workerUrl: string };

// A kept worker whose answer is no longer wanted gets this long, since it has the trace open.
const GRACE_MS = 500;

const NO_WORKER: Outcome = {
  reply: refusal(422, "the browser did not let this page run a worker", "try another browser"),
  isBroken: true,
};

export class WorkerPool {
  private readonly idle: Worker[] = [];
  private readonly waiting: (() => void)[] = [];
  private readonly running = new Set<Promise<unknown>>();
  private takenCount = 0;

  constructor(
    private readonly program: Program,
    private readonly options: PoolOptions,
  ) {}

  /** Throws the signal's reason if that ends it. */
  async run(task: Task, options: RunOptions): Promise<Outcome> {
    if (this.takenCount < this.options.size) this.takenCount++;
    else await new Promise<void>((takeTurn) => this.waiting.push(takeTurn));
    try {
      options.signal?.throwIfAborted();
      const worker = this.idle.pop() ?? new Worker(this.program.workerUrl);
      const running = this.runOn(worker, task, options);
      this.running.add(running);
      const outcome = await running;
      this.running.delete(running);
      if (outcome && !outcome.isBroken && this.options.keepsWorkers) this.idle.push(worker);
      else worker.terminate();
      options.signal?.throwIfAborted();
      return outcome as Outcome;
    } finally {
      const next = this.waiting.shift();
      if (next) next();
      else this.takenCount--;
    }
  }

  /** Waits for the tasks that have a worker now. */
  async finishRunning(): Promise<void> {
    await Promise.all(this.running);
  }

  /** Undefined if the task was given up. */
  private runOn(worker: Worker, task: Task, { signal, onProgress }: RunOptions) {
    const graceEndsMs = performance.now() + (this.options.keepsWorkers ? GRACE_MS : 0);
    return new Promise<Outcome | undefined>((resolve) => {
      worker.onmessage = ({ data }: MessageEvent<Report>) =>
        "outcome" in data ? resolve(data.outcome) : onProgress?.(data.progress);
      worker.onerror = () => resolve(NO_WORKER);
      signal?.addEventListener("abort", () => setTimeout(resolve, graceEndsMs - performance.now()));
      const order: Order = {
        module: this.program.module,
        task,
        isWorkerKept: this.options.keepsWorkers,
      };
      worker.postMessage(order);
    });
  }
}
