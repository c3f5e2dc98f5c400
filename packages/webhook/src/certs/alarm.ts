import { sleep, systemClock } from "@keelson/api";

/** A sleep in real time that can be cut short. A ring before the sleep counts too, so that none is missed. */
export class Alarm {
  #controller = new AbortController();

  /** Whether it has rung since the last sleep. */
  get rung(): boolean {
    return this.#controller.signal.aborted;
  }

  ring(): void {
    this.#controller.abort();
  }

  async sleep(ms: number, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const ring = (): void => this.ring();
    signal.addEventListener("abort", ring);
    await sleep(systemClock, ms, this.#controller.signal);
    signal.removeEventListener("abort", ring);
    this.#controller = new AbortController();
  }
}
