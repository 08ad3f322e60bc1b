// Keeps one answer up to date with a question that changes faster than it can be answered.
// One request runs at a time, and the questions in between are never asked.

export type Outcome<T> = { question: string } & ({ answer: T } | { error: unknown });

type Wish = { question: string; revision: string };

// A request that is no longer wanted gets this long, so that a drag shows steps along its way.
const PATIENCE_MS = 150;
// Following a recording leaves the server idle this many times as long as each answer took.
const REST_FACTOR = 3;

export class Latest<T> {
  private wanted: Wish | undefined;
  private answered: Wish | undefined;
  private running: (Wish & { startedMs: number; controller: AbortController }) | undefined;
  private restsUntilMs = 0;
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly ask: (question: string, signal: AbortSignal) => Promise<T>,
    private readonly deliver: (outcome: Outcome<T>) => void,
  ) {}

  /** A new revision asks the same question again. `delayMs` waits for it to stop changing. */
  want(question: string, revision: string, delayMs = 0): void {
    this.wanted = { question, revision };
    if (delayMs && this.answered && question !== (this.running ?? this.answered).question) {
      this.abandon();
      this.advanceIn(delayMs);
    } else {
      this.advance();
    }
  }

  stop(): void {
    this.wanted = undefined;
    clearTimeout(this.timer);
    this.abandon();
  }

  private abandon() {
    this.running?.controller.abort();
    this.running = undefined;
  }

  private advanceIn(delayMs: number) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.advance(), delayMs);
  }

  private advance() {
    clearTimeout(this.timer);
    const { wanted, running, answered } = this;
    if (!wanted || running?.question === wanted.question) return;
    const isRepeat = answered?.question === wanted.question;
    const readyMs = running ? running.startedMs + PATIENCE_MS : isRepeat ? this.restsUntilMs : 0;
    if (readyMs > performance.now()) return this.advanceIn(readyMs - performance.now());
    this.abandon();
    if (!isRepeat || answered.revision !== wanted.revision) void this.run(wanted);
  }

  private async run(wish: Wish) {
    const { question } = wish;
    const running = { ...wish, startedMs: performance.now(), controller: new AbortController() };
    this.running = running;
    const outcome = await this.ask(question, running.controller.signal).then(
      (answer) => ({ question, answer }),
      (error: unknown) => ({ question, error }),
    );
    if (this.running !== running) return;
    this.running = undefined;
    this.answered = wish;
    this.restsUntilMs = performance.now() + REST_FACTOR * (performance.now() - running.startedMs);
    this.advance();
    this.deliver(outcome);
  }
}
