// When the script runs, and the session that the prompt shares with it.
import { type Engine, Stopped } from "./engine/engine.ts";
import type { Entry, News, Outcome, Script, WrittenFile } from "./engine/protocol.ts";
import type { Answers } from "./view/answers.ts";
import type { Activity } from "./view/activity.ts";

/** A script that takes longer runs only when asked. */
const quickSeconds = 2;
/** A worker that has grown past this is replaced before the next run, to give the memory back. */
const mostBytesKept = 512 * 2 ** 20;

export interface Subject {
  script(): Script;
  isSlow: boolean;
}

function crashEntry(fault: unknown): Entry {
  const message = fault instanceof Error ? fault.message : String(fault);
  const text = /call stack|recursion/i.test(message)
    ? "error: calls are nested more deeply than this browser allows"
    : /memory|allocat/i.test(message)
      ? "error: this needs more memory than the browser gives"
      : `error: bmod could not go on: ${message}`;
  return { kind: "error", text };
}

export class Runner {
  /** Of the answers that are shown. */
  report?: WrittenFile;
  written: WrittenFile[] = [];
  onFinished?: () => void;

  readonly #engine: Engine;
  readonly #subject: Subject;
  readonly #answers: Answers;
  readonly #activity: Activity;
  /** What made the session, so that it can be made again after a Stop. */
  #history?: { script: Script; entered: string[] };
  #hasSession = false;
  #job?: { isOverdue: boolean };
  #lastWork?: Promise<Outcome | undefined>;
  #isRerunWanted = false;
  #isOutdated = false;
  #rerunTimer?: ReturnType<typeof setTimeout>;

  constructor(engine: Engine, subject: Subject, answers: Answers, activity: Activity) {
    this.#engine = engine;
    this.#subject = subject;
    this.#answers = answers;
    this.#activity = activity;
  }

  /** The statements that are in force. */
  get statements(): string {
    return [(this.#history?.script ?? this.#subject.script()).text, ...(this.#history?.entered ?? [])].join("\n");
  }

  /** Another script is in the editor. */
  opened(): void {
    if (this.#job) this.stop();
    this.#history = this.report = undefined;
    this.#hasSession = false;
    this.written = [];
    this.#answers.clear();
    this.onFinished?.();
    this.changed(0);
  }

  /** The script or its data has changed. */
  changed(delayMs: number): void {
    this.#isOutdated = true;
    this.#answers.outdate();
    clearTimeout(this.#rerunTimer);
    if (this.#subject.isSlow) {
      if (!this.#job) this.#activity.rest("This script takes a while, so it waits for Run.");
    } else {
      this.#rerunTimer = setTimeout(() => this.#rerun(), delayMs);
    }
  }

  stop(): void {
    clearTimeout(this.#rerunTimer);
    this.#isRerunWanted = this.#hasSession = false;
    this.#job = undefined;
    this.#engine.stop();
    this.#activity.rest("Stopped.");
  }

  /** While a script is being typed, a fault leaves the earlier answers below it in sight, faded. */
  async run(isTyping = false): Promise<void> {
    if (this.#job || this.#engine.memoryBytes > mostBytesKept) this.stop();
    clearTimeout(this.#rerunTimer);
    this.#isRerunWanted = this.#isOutdated = false;
    const script = this.#subject.script();
    this.#history = { script, entered: [] };
    this.report = undefined;
    this.written = [];
    this.#answers.begin(script.name);
    const show = (entry: Entry) => this.#answers.add(entry, this.#isOutdated);
    this.#lastWork = this.#work(
      show,
      async (hear) => {
        const { report, ...outcome } = await this.#engine.call("run", [script], hear);
        this.#hasSession = true;
        this.report = report;
        this.#answers.end(isTyping && outcome.status !== "ok");
        if (outcome.status === "ok") this.#subject.isSlow = outcome.seconds > quickSeconds;
        return outcome;
      },
      () => (this.#subject.isSlow = true),
    );
    await this.#lastWork;
  }

  async enter(text: string, show: (entry: Entry) => void): Promise<Outcome["status"]> {
    const outcome = await this.#inSession(show, (hear) => this.#engine.call("enter", [text], hear));
    // The statements above a fault stay in force.
    if (outcome && outcome.status !== "incomplete") this.#history?.entered.push(text);
    return outcome?.status ?? "failed";
  }

  async draws(show: (entry: Entry) => void): Promise<WrittenFile[]> {
    let chains: WrittenFile[] = [];
    await this.#inSession(show, async (hear) => {
      const start = performance.now();
      chains = await this.#engine.call("draws", [], hear);
      const seconds = (performance.now() - start) / 1000;
      return { status: chains.length > 0 ? "ok" : "failed", written: this.written, seconds };
    });
    return chains;
  }

  /** Waits for what is running. It runs the script if that has not been run, or is quick and has changed. */
  async catchUp(): Promise<void> {
    if (!this.#history || (this.#isOutdated && !this.#subject.isSlow)) await this.run();
    while (this.#job) await this.#lastWork;
  }

  #rerun(): void {
    if (this.#job && !this.#job.isOverdue) this.#isRerunWanted = true;
    else void this.run(true);
  }

  #inSession(show: (entry: Entry) => void, task: (hear: (news: News) => void) => Promise<Outcome>) {
    this.#lastWork = this.#work(show, async (hear) => {
      if (!this.#hasSession && this.#history) {
        const hearProgress = (news: News) => ("task" in news ? hear(news) : undefined);
        await this.#engine.call("run", [this.#history.script], hearProgress);
        for (const text of this.#history.entered) await this.#engine.call("enter", [text], hearProgress);
        this.#hasSession = true;
      }
      return task(hear);
    });
    return this.#lastWork;
  }

  async #work(
    show: (entry: Entry) => void,
    task: (hear: (news: News) => void) => Promise<Outcome>,
    onOverdue?: () => void,
  ): Promise<Outcome | undefined> {
    const job = { isOverdue: false };
    this.#job = job;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const becomeOverdue = () => {
      job.isOverdue = true;
      if (this.#isRerunWanted) void this.run(true);
      else onOverdue?.();
    };
    this.#activity.begin();
    let outcome: Outcome | undefined;
    try {
      await this.#engine.ready;
      if (this.#job !== job) return undefined;
      timer = setTimeout(becomeOverdue, 1000 * quickSeconds);
      outcome = await task((news) => ("task" in news ? this.#activity.progress(news) : news.entries.forEach(show)));
      this.written = outcome.written;
    } catch (fault) {
      if (fault instanceof Stopped) return undefined;
      this.#hasSession = false;
      show(crashEntry(fault));
    } finally {
      clearTimeout(timer);
    }
    this.#job = undefined;
    this.#activity.end(outcome, this.#isOutdated && this.#subject.isSlow);
    this.onFinished?.();
    if (this.#isRerunWanted) void this.run(true);
    return outcome;
  }
}
