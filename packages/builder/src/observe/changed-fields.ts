import { TokenBucket } from "@keelson/api";
import type { Clock, KubeObject } from "@keelson/api";
import { digestAnnotation } from "../types/marks.ts";
import { differences, field } from "../util/diff.ts";

const mostFields = 20;
const longestPath = 200;

/** The object, less what changes with every write. */
export function content(object: KubeObject): object {
  const { labels, annotations, finalizers, ownerReferences } = object.metadata;
  return {
    ...object,
    metadata: { labels, annotations: { ...annotations, [digestAnnotation]: undefined }, finalizers, ownerReferences },
  };
}

/** Finds the fields that a write changed. In a flood of writes it passes over most, so that it never slows one. */
export class ChangedFields {
  readonly #clock: Clock;
  readonly #budget: TokenBucket;
  #watched: { readonly key: string; readonly until: number } | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#budget = new TokenBucket({ qps: 20, burst: 200 }, clock);
  }

  /** Someone is looking at this key, so none of its writes is passed over for a while. */
  watch(key: string): void {
    this.#watched = { key, until: this.#clock.monotonic() + 60_000 };
  }

  /** Paths, and never values. `undefined` if the write was passed over. */
  of(key: string, before: KubeObject, after: KubeObject, statusOnly: boolean): string[] | undefined {
    const watched = this.#watched?.key === key && this.#clock.monotonic() < this.#watched.until;
    if (!watched && this.#budget.reserve() > 0) {
      this.#budget.refund();
      return undefined;
    }
    const changes = statusOnly
      ? differences(field(before, "status") ?? {}, field(after, "status"), "status")
      : differences(content(before), content(after));
    const paths = [...changes.take(mostFields + 1)].map(([path]) => path.slice(0, longestPath));
    return paths.length > mostFields ? paths.with(mostFields, "and more") : paths;
  }
}
