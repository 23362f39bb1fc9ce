// The Run and Stop buttons, and the line that tells how a run is going.
import type { Outcome } from "../engine/protocol.ts";
import { byId } from "./dom.ts";

function duration(seconds: number): string {
  return seconds < 1 ? `${String(Math.ceil(1000 * seconds))} ms` : `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
}

export class Activity {
  readonly #status = byId("status");
  readonly #bar = byId("progress") as HTMLProgressElement;
  readonly #stop = byId("stop") as HTMLButtonElement;
  #start = 0;
  #timer?: ReturnType<typeof setTimeout>;

  /** A run that ends at once is not shown, so that nothing flickers under the keys. */
  begin(): void {
    this.#start = performance.now();
    byId("results").ariaBusy = "true";
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#stop.disabled = this.#bar.hidden = false;
      this.#bar.removeAttribute("value");
      this.#status.textContent = "Running…";
    }, 250);
  }

  progress({ task, done }: { task: string; done: number }): void {
    if (this.#bar.hidden) return;
    if (done > 0) this.#bar.value = done;
    else this.#bar.removeAttribute("value");
    const seconds = Math.floor((performance.now() - this.#start) / 1000);
    this.#status.ariaLive = "off";
    this.#status.textContent = `${task.charAt(0).toUpperCase()}${task.slice(1)}… ${String(seconds)} s`;
  }

  end(outcome: Outcome | undefined, isOutdated: boolean): void {
    const ending = outcome && outcome.status !== "failed" ? `Done in ${duration(outcome.seconds)}.` : "There is an error.";
    this.rest(isOutdated ? `${ending} The script has changed since.` : ending);
  }

  rest(message: string): void {
    clearTimeout(this.#timer);
    if (document.activeElement === this.#stop) byId("run").focus();
    this.#stop.disabled = this.#bar.hidden = true;
    byId("results").ariaBusy = "false";
    this.#status.ariaLive = "polite";
    this.#status.textContent = message;
  }
}
