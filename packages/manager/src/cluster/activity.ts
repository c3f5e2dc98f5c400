import type { Client } from "@keelson/client";

/** Counts what happens in a manager, so that `settled` can tell that nothing did. */
export class Activity {
  /** Grows with every write, start, stop and change of a gate. */
  count = 0;
  /** Calls to the API server that have not returned. */
  calls = 0;

  note(): void {
    this.count++;
  }

  /** A client like this one, whose calls are counted. */
  track(client: Client): Client {
    const returned = (): void => {
      this.calls--;
    };
    const methods = new Map<PropertyKey, unknown>();
    return new Proxy(client, {
      get: (target, key) => {
        const value: unknown = Reflect.get(target, key);
        if (typeof value !== "function") return value;
        if (!methods.has(key)) {
          methods.set(key, (...args: unknown[]): unknown => {
            const result: unknown = value.apply(target, args);
            if (key === "with") return this.track(result as Client);
            if (!(result instanceof Promise)) return result;
            this.calls++;
            return result.finally(returned);
          });
        }
        return methods.get(key);
      },
    });
  }
}
