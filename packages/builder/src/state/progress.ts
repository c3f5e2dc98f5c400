import { isFields } from "@keelson/api";

const mostCalls = 10;

/** Where a reconcile is, and until when it may take. */
export class Progress {
  /** On the monotonic clock. */
  deadline = Infinity;
  step: "preparing" | "reconcile" | "finalize" | "finishing" = "preparing";
  /** Set while the reconcile waits for the user's function. It ends that wait. */
  abandon: (() => void) | undefined;
  /** Settles when a function that the reconcile has abandoned returns. */
  abandoned: Promise<unknown> | undefined;
  /** Set while an abandoned reconcile has been reported, and does nothing but wait for its function. */
  awaitingAbandoned = false;
  readonly #calls = new Set<{ readonly name: string; readonly args: readonly unknown[] }>();
  /** The steps that have ended, and whose functions may still change something. */
  #outlasting: Set<Promise<unknown>> | undefined;

  /** Whether code that the reconcile no longer waits for may still act. The key is held meanwhile. */
  get goesOn(): boolean {
    return this.abandoned !== undefined || Boolean(this.#outlasting?.size);
  }

  /** Takes note of a step's function that was told to stop. */
  outlast(step: string, call: Promise<unknown>): void {
    const all = (this.#outlasting ??= new Set());
    const forget = (): boolean => all.delete(returned);
    const returned: Promise<unknown> = this.track("ctx.step", [step], call).then(forget, forget);
    all.add(returned);
  }

  /** Resolves once nothing goes on. */
  async quiet(): Promise<void> {
    await this.abandoned;
    for (const returned of this.#outlasting ?? []) await returned;
  }

  /** Lists a call in `waitsIn` until it has settled. Of its arguments only a kind and a name are ever told. */
  track<T>(name: string, args: readonly unknown[], call: Promise<T>): Promise<T> {
    const entry = { name, args };
    this.#calls.add(entry);
    return call.finally(() => this.#calls.delete(entry));
  }

  /** An object like `target`, whose asynchronous calls are tracked. */
  tracked<T extends object>(name: string, target: T): T {
    return new Proxy(target, {
      get: (_target, key) => {
        const member: unknown = Reflect.get(target, key);
        if (typeof member !== "function") return member;
        return (...args: unknown[]): unknown => {
          const result: unknown = member.apply(target, args);
          return result instanceof Promise ? this.track(`${name}.${String(key)}`, args, result) : result;
        };
      },
    });
  }

  /** What the reconcile waits in, in words. */
  get waitsIn(): string {
    const calls = [...this.#calls]
      .slice(0, mostCalls)
      .map(({ name, args }) => (args.length > 0 ? `${name}(${subjectOf(args)})` : name));
    if (calls.length > 0) return calls.join(", ") + (this.#calls.size > mostCalls ? " and more" : "");
    if (this.step === "preparing") return "keelson's steps before the function";
    if (this.step === "finishing") return "keelson's steps after the function";
    return `the ${this.step} function's own code, outside any call on ctx`;
  }
}

function subjectOf([first, second]: readonly unknown[]): string {
  const named = isFields(second) && isFields(second.metadata) ? second.metadata : second;
  const parts = [isFields(first) ? first.kind : first, isFields(named) ? named.name : named];
  return parts.filter((part) => typeof part === "string").join(", ");
}
