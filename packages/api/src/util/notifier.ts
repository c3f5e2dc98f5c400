import type { Clock } from "./clock.ts";

/** A condition variable: the owner of some state calls `notify` after changing it, and others wait for that. */
export class Notifier {
  readonly #waiters = new Set<() => void>();
  #pending = false;

  /** Whether there has been a notification since the last `wait` ended. */
  get pending(): boolean {
    return this.#pending;
  }

  notify(): void {
    this.#pending = true;
    if (this.#waiters.size > 0) for (const check of this.#waiters) check();
  }

  /** Resolves once `holds`, which is asked now and at each notification. Rejects only when aborted. */
  until(holds: () => boolean, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const check = (): void => {
        if (signal?.aborted) reject(signal.reason);
        else if (holds()) resolve();
        else return;
        this.#waiters.delete(check);
        signal?.removeEventListener("abort", check);
      };
      this.#waiters.add(check);
      signal?.addEventListener("abort", check);
      check();
    });
  }

  /**
   * For the one loop that acts on the state: resolves at a notification, at the timeout or when aborted, and never
   * rejects. A notification since the last wait counts too, so that none is missed while the loop works.
   */
  async wait(signal?: AbortSignal, timeout?: { readonly clock: Clock; readonly ms: number }): Promise<void> {
    const cancel = timeout?.clock.after(timeout.ms, () => this.notify());
    await this.until(() => this.#pending, signal).catch(() => {});
    cancel?.();
    this.#pending = false;
  }
}
