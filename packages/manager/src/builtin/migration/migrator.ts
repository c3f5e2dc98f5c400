// One kind's migration. It follows the CRD as it is live, and not as this release would have it.
//
// - Nothing is rewritten until every API server must have learnt of the storage version.
// - `storedVersions` is trimmed only after a sweep of every namespace with no failure, and only if the CRD's spec is
//   the one that the sweep began with.
// - Progress is in the CRD's status, so the next leader neither waits again nor rewrites an object twice.
import {
  backoffDelay,
  formatDuration,
  helpAt,
  Notifier,
  parseDuration,
  resourceName,
  sleep,
  TokenBucket,
  versionsOf,
} from "@keelson/api";
import type { ConversionDeclaration, FieldSet, Kind, ReadDeclaration } from "@keelson/api";
import { CustomResourceDefinition } from "@keelson/api/kinds";
import { isApiError } from "@keelson/client";
import type { Client } from "@keelson/client";
import { messageOf } from "../../observability/error-message.ts";
import { redactText } from "../../observability/redact.ts";
import type { RunContext } from "../../runnable/runnable.ts";
import { conditionsWith, formerVersions, migrationPending, progressOf } from "./progress.ts";
import type { Progress } from "./progress.ts";
import { Sweep } from "./sweep.ts";
import type { Dependents } from "./sweep.ts";

/** A kind to migrate. */
export interface MigrationJob {
  readonly kind: Kind;
  /** Whether the operator may list it in every namespace. */
  readonly seesAll: boolean;
  /** Where its objects are looked for. `undefined` stands for the whole cluster. */
  readonly namespaces: readonly (string | undefined)[];
  /** Where the rights are not known beforehand: gives the job as far as they go. */
  readonly narrow?: (job: MigrationJob) => Promise<MigrationJob>;
  readonly conversion: ConversionDeclaration | undefined;
  readonly dependents: readonly Dependents[];
  inVersion(version: string): Kind;
}

interface Settings {
  readonly delay: number;
  readonly bucket: TokenBucket;
}

/** How long to wait where a version has only stopped being served. */
const mendingDelay = 3000;
const retries = { initial: 1000, max: 300_000 };

/** Runs until the context's signal. */
export async function runMigrators(
  jobs: readonly MigrationJob[],
  crds: ReadDeclaration,
  context: RunContext,
): Promise<void> {
  const { flags, clock, metrics, signal } = context;
  const qps = Number(flags["migration-qps"]);
  if (!(qps > 0)) throw new RangeError(`--migration-qps must be a number above 0, not "${flags["migration-qps"]}"`);
  const settings = { delay: delayOf(flags["migration-delay"]!), bucket: new TokenBucket({ qps, burst: 1 }, clock) };
  if (context.operator.dryRun) return;
  const migrators = jobs.map((job) => new Migrator(job, settings, context));
  context.expose({
    inspect: (subject) => (subject ? undefined : Object.fromEntries(migrators.map((each) => [each.name, each.report]))),
    busy: () => migrators.some((each) => each.busy),
  });
  const pending = metrics.gauge({
    name: "keelson_storage_migration_pending",
    help: "1 until a kind's objects are all in its storage version and none names an unserved one, else 0.",
    labelNames: ["crd"],
  });
  const stopScraping = metrics.onScrape(() => {
    for (const { name, report } of migrators) pending.set({ crd: name }, Number(report.phase !== "Migrated"));
  });
  const informer = context.cache.watch(crds);
  const notify = (): void => {
    for (const each of migrators) each.changed(informer.get({ name: each.name })?.metadata.generation);
  };
  informer.subscribe(notify);
  informer.whenSynced(signal).then(notify, () => {});
  try {
    await Promise.all(migrators.map((each) => each.run()));
  } finally {
    stopScraping();
    pending.reset();
  }
}

function delayOf(text: string): number {
  try {
    return parseDuration(text);
  } catch (cause) {
    throw new RangeError(`--migration-delay must be a duration such as 35s, not "${text}"`, { cause });
  }
}

/** The CRD's spec has changed under a migration, which begins again. */
class Superseded extends Error {}

class Migrator {
  readonly name: string;
  #job: MigrationJob;
  readonly #settings: Settings;
  readonly #context: RunContext;
  readonly #client: Client;
  readonly #changes = new Notifier();
  #working = true;
  /** The progress of one generation of one CRD. With a partial view it is kept nowhere else. */
  #known: { readonly of: string; readonly progress: Progress } | undefined;
  #sweep: { readonly generation: number; readonly abandon: AbortController; readonly sweep: Sweep } | undefined;
  #problem: string | undefined;
  /** A failure is not tried again before then, unless the CRD's spec changes. */
  #retry: { readonly of: string; readonly at: number; readonly failures: number } | undefined;

  constructor(job: MigrationJob, settings: Settings, context: RunContext) {
    this.name = resourceName(job.kind);
    this.#job = job;
    this.#settings = settings;
    this.#context = context;
    this.#client = context.client.with({ signal: context.signal });
  }

  get busy(): boolean {
    return this.#working || this.#changes.pending;
  }

  get report(): { readonly phase: Progress["phase"]; readonly message: string } {
    const { phase = "Waiting", message = "the CRD has not been read yet" } = this.#known?.progress ?? {};
    if (this.#problem) return { phase: "Blocked", message: this.#problem };
    return { phase, message, ...this.#sweep?.sweep.counts };
  }

  changed(generation: number | undefined): void {
    if (this.#sweep && generation !== undefined && generation > this.#sweep.generation) this.#sweep.abandon.abort();
    this.#changes.notify();
  }

  async run(): Promise<void> {
    const { signal, clock, log } = this.#context;
    for (let failures = 0; !signal.aborted;) {
      let ms: number | undefined;
      this.#working = true;
      try {
        ms = await this.#advance();
        failures = 0;
      } catch (error) {
        if (signal.aborted) return;
        ms = backoffDelay(retries, failures++);
        if (!(error instanceof Superseded) && !isApiError(error, "Conflict")) {
          this.#problem = redactText(messageOf(error));
          log.error({ err: error, crd: this.name, ...helpAt("cannot-migrate") }, "Cannot migrate a kind's storage");
        }
      }
      this.#working = false;
      await this.#changes.wait(signal, ms === undefined ? undefined : { clock, ms });
    }
  }

  /** Takes the step that is due. Gives the time until the next, unless only a change brings one. */
  async #advance(): Promise<number | undefined> {
    const { clock } = this.#context;
    this.#job = (await this.#job.narrow?.(this.#job)) ?? this.#job;
    let crd = await this.#client.get(CustomResourceDefinition, { name: this.name });
    if (crd && this.#job.conversion) crd = await this.#disownCaBundle(crd);
    this.#problem = crd ? this.#obstacle(crd) : "the CRD does not exist";
    if (!crd || this.#problem) return undefined;

    const former = formerVersions(crd);
    const retired = crd.spec.versions.filter(({ served }) => !served).map(({ name }) => name);
    const known = this.#known?.of === idOf(crd) ? this.#known.progress : undefined;
    let progress = this.#job.seesAll ? progressOf(crd) : known;
    if (progress?.phase === "Migrated" && (!this.#job.seesAll || !migrationPending(crd))) {
      // The leader before this one may have been a release that still wrote a retired version's name.
      if (known || retired.length === 0) return void (this.#known = { of: idOf(crd), progress });
    } else if (progress?.phase !== "Migrating" && progress?.phase !== "Blocked") {
      const delay = Math.min(
        this.#settings.delay,
        former.length > 0 ? Infinity : retired.length > 0 ? mendingDelay : 0,
      );
      if (delay > 0 && progress?.phase !== "Waiting") {
        const message = `waiting ${formatDuration(delay)} for every API server to act on the CRD`;
        // A condition's time is cut to whole seconds.
        progress = { phase: "Waiting", message, began: Math.ceil(clock.now() / 1000) * 1000 };
        crd = await this.#record(crd, progress);
      }
      const left = delay > 0 ? progress!.began + delay - clock.now() : 0;
      if (left > 0) {
        this.#known = { of: idOf(crd), progress: progress! };
        return left;
      }
    }
    const retry = this.#retry?.of === idOf(crd) ? this.#retry : undefined;
    if (retry && retry.at > clock.monotonic()) return retry.at - clock.monotonic();
    if (await this.#migrate(crd, progress)) return void (this.#retry = undefined);
    const failures = retry?.failures ?? 0;
    const ms = backoffDelay(retries, failures);
    this.#retry = { of: idOf(crd), at: clock.monotonic() + ms, failures: failures + 1 };
    return ms;
  }

  /** Why rewriting objects now could damage them. */
  #obstacle({ spec }: CustomResourceDefinition): string | undefined {
    const storage = spec.versions.find((each) => each.storage)!;
    if (!versionsOf(this.#job.kind).some(({ name }) => name === storage.name)) {
      return `objects are stored as ${storage.name}, which this release does not define`;
    }
    if (!spec.versions.some(({ served }) => served)) return "no version is served";
    if (this.#job.conversion && spec.versions.length > 1 && spec.conversion?.strategy !== "Webhook") {
      return "the CRD does not use the operator's conversion. Apply the operator's manifests";
    }
    return undefined;
  }

  /** Sweeps once, and records the result. Says whether nothing failed. */
  async #migrate(crd: CustomResourceDefinition, before: Progress | undefined): Promise<boolean> {
    const { clock, log, operator, metrics, signal } = this.#context;
    const { kind, seesAll, conversion, dependents } = this.#job;
    const { versions } = crd.spec;
    const storage = versions.find((each) => each.storage)!;
    const via = storage.served ? storage : versions.find(({ served }) => served)!;
    const former = formerVersions(crd);
    const written = metrics.counter({
      name: "keelson_storage_migration_objects_total",
      help: "Objects that storage migration has written, or failed to.",
      labelNames: ["crd", "result"],
    });
    const abandon = new AbortController();
    const until = AbortSignal.any([signal, abandon.signal]);
    const sweep = new Sweep({
      client: this.#client.with({ signal: until }),
      signal: until,
      kind: this.#job.inVersion(via.name),
      hasStatus: via.subresources?.status !== undefined,
      namespaces: this.#job.namespaces,
      served: versions.filter(({ served }) => served).map(({ name }) => name),
      former,
      ownerVersion: versions.some(({ name, served }) => served && name === kind.version) ? kind.version : via.name,
      dependents,
      convertFields: conversion?.convertFields,
      pace: () => sleep(clock, this.#settings.bucket.reserve(), until),
      onResult: (result) => written.inc({ crd: this.name, result }),
    });
    this.#sweep = { generation: crd.metadata.generation!, abandon, sweep };
    let cutoff = before?.cutoff;
    try {
      if (former.length > 0 && !cutoff) {
        cutoff = await sweep.currentVersion();
        const message = `rewriting the objects that are stored as ${former.join(" or ")} as ${storage.name}`;
        crd = await this.#record(crd, { phase: "Migrating", message, began: clock.now(), cutoff });
        log.info({ crd: this.name, from: former, to: storage.name }, "Migrating a kind's storage");
      } else if (before) {
        this.#known = { of: idOf(crd), progress: before };
      }
      const failure = await sweep.run(cutoff);
      if (failure) {
        const message = redactText(failure).slice(0, 1000);
        log.error(
          { crd: this.name, problem: message, ...helpAt("cannot-migrate") },
          "Cannot migrate some objects. They will be tried again",
        );
        await this.#record(crd, { phase: "Blocked", message, began: clock.now(), cutoff });
        return false;
      }
    } catch (error) {
      if (abandon.signal.aborted) return true;
      throw error;
    } finally {
      this.#sweep = undefined;
    }
    const where = seesAll
      ? "every object"
      : `every object in ${operator.watchNamespaces.join(", ") || "the served namespaces"}`;
    const rest = seesAll || former.length === 0 ? "" : ". Other namespaces are out of sight, so storedVersions is kept";
    const owners =
      former.length === 0 && versions.every(({ served }) => served)
        ? ""
        : `. For owner references in kinds that the operator may not patch, run keelson migrate ${this.name}`;
    const message = `${where} is stored as ${storage.name}, and names only served versions${rest}${owners}`;
    await this.#record(crd, { phase: "Migrated", message, began: clock.now() }, [storage.name]);
    if (former.length > 0 || sweep.counts.rewritten > 0)
      log.info({ crd: this.name, ...sweep.counts }, `Migrated: ${message}`);
    return true;
  }

  /** Records progress. Throws if the CRD's spec has changed since `crd` was read. */
  async #record(
    crd: CustomResourceDefinition,
    progress: Progress,
    storedVersions?: string[],
  ): Promise<CustomResourceDefinition> {
    let result = crd;
    if (this.#job.seesAll) {
      const key = { name: this.name };
      const live = await this.#client.get(CustomResourceDefinition, key);
      if (!live || idOf(live) !== idOf(crd)) throw new Superseded();
      const recorded = progressOf(live);
      const same =
        recorded?.phase === progress.phase &&
        recorded.message === progress.message &&
        recorded.cutoff === progress.cutoff;
      if (!same || (storedVersions && formerVersions(live).length > 0)) {
        const status = { conditions: conditionsWith(live, progress), storedVersions };
        const merge = { metadata: { resourceVersion: live.metadata.resourceVersion }, status };
        result = await this.#client.patch(CustomResourceDefinition, key, { merge }, { subresource: "status" });
      }
    }
    this.#known = { of: idOf(crd), progress };
    return result;
  }

  /**
   * An apply removes the conversion stanza only if nobody else manages a part of it, and the server refuses a CRD that
   * is left with a `caBundle` alone. So whoever injected that gives it up.
   */
  async #disownCaBundle(crd: CustomResourceDefinition): Promise<CustomResourceDefinition> {
    const { managedFields: before = [], resourceVersion } = crd.metadata;
    const path = ["f:spec", "f:conversion", "f:webhook", "f:clientConfig", "f:caBundle"];
    // Such an entry holds nothing else of the stanza, unlike that of a tool that installed the CRD with its bundle.
    const injected = (set: FieldSet | undefined): boolean =>
      path.slice(0, 2).reduce((inner, member) => inner?.[member], set)?.["f:strategy"] === undefined &&
      path.reduce((inner, member) => inner?.[member], set) !== undefined;
    if (!before.some(({ fieldsV1 }) => injected(fieldsV1 as FieldSet))) return crd;
    const managedFields = before.map((entry) => {
      const set = entry.fieldsV1 as FieldSet;
      if (!injected(set)) return entry;
      const { "f:spec": { "f:conversion": _conversion, ...spec } = {}, ...rest } = set;
      return { ...entry, fieldsV1: { ...rest, ...(Object.keys(spec).length > 0 && { "f:spec": spec }) } };
    });
    const merge = { metadata: { resourceVersion, managedFields } };
    return this.#client.patch(CustomResourceDefinition, { name: this.name }, { merge });
  }
}

function idOf({ metadata }: CustomResourceDefinition): string {
  return `${metadata.uid}/${metadata.generation}`;
}
