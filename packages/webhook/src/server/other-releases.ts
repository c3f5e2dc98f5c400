// During a rollout the webhook configurations are one release's, and some replicas are another's. So a replica is called
// at paths that it does not have.
//
// - A webhook that only moved is known by its name, and its handler answers.
// - One that may have replaced a webhook of ours is answered by that, or else fails. So no rule of ours is skipped.
// - Any other is admitted, as this release would have done, with a warning to the caller, a log line and a metric.
// - That lasts for as long as a rollout can explain it. Afterwards the call fails, and its `failurePolicy` decides.
import type { Counter } from "prom-client";
import { systemClock, ThrottledLog } from "@keelson/api";
import type { RunContext } from "@keelson/manager";
import type { AdmissionRequest } from "../admission/types.ts";
import type { Webhook } from "../admission/webhook.ts";
import { defaultPath } from "../builder/webhook.ts";
import type { ConfiguredWebhook } from "../certs/ca-injection.ts";
import { parseReview } from "../json/managed-fields.ts";
import { BadRequest, scan } from "../json/parse.ts";
import { requestOf } from "../review/envelope.ts";
import type { ReviewMemory } from "../review/memory.ts";
import type { Route } from "./listener.ts";
import { unknownPath } from "./refusals.ts";
import { admissionReview, maxAdmissionBytes } from "./routes.ts";

/** A Deployment's default progress deadline, after which Kubernetes calls a rollout failed. */
const rolloutTime = 600_000;

/** What a replica knows of itself and of the cluster. */
export interface OwnRelease {
  readonly webhooks: readonly Webhook[];
  readonly routes: ReadonlyMap<string, Route>;
  /** The entries of its live configurations, or nothing if it may not read them. */
  configured(): Promise<readonly ConfiguredWebhook[]> | undefined;
}

/** Answers the calls that are meant for another release of the operator. */
export class OtherReleases {
  readonly #own: OwnRelease;
  readonly #memory: ReviewMemory;
  readonly #context: Pick<RunContext, "clock">;
  readonly #warnings: ThrottledLog;
  readonly #skipped: Counter;
  readonly #startedAt: number;
  /** By path. Entries stay, since an API server goes on calling one for a moment after it has gone. */
  readonly #seen = new Map<string, ConfiguredWebhook>();
  #firstSkippedAt: number | undefined;
  #reading: Promise<void> = Promise.resolve();
  #nextReading: Promise<void> | undefined;
  /** The entries of the last reading that succeeded, or nothing if the configurations may not be read. */
  #latest: readonly ConfiguredWebhook[] | undefined = [];

  constructor(own: OwnRelease, context: Pick<RunContext, "log" | "metrics" | "clock">, memory: ReviewMemory) {
    this.#own = own;
    this.#memory = memory;
    this.#context = context;
    this.#startedAt = context.clock.now();
    this.#warnings = new ThrottledLog(context.log, systemClock);
    this.#skipped = context.metrics.counter({
      name: "keelson_webhook_skipped_total",
      help: "Requests that were admitted during a rollout, for a webhook that only the other release has.",
    });
  }

  /** What answers at a path that this release does not have. */
  routeFor(path: string): Route {
    return {
      maxBytes: Math.min(maxAdmissionBytes, this.#memory.bodies.size),
      timeout: 30_000,
      answer: (...call) => this.#answer(path, ...call),
      onStart() {},
      onEnd() {},
    };
  }

  async #answer(path: string, ...call: Parameters<Route["answer"]>): Promise<string> {
    await this.#readConfigurations();
    const entry = this.#seen.get(path);
    const moved = this.#own.webhooks.find(({ config }) => config.name === entry?.name && config.type === entry.type);
    const answerBy = ({ config }: Webhook): string | Promise<string> =>
      this.#own.routes.get(config.path)!.answer(...call) as string | Promise<string>;
    if (moved) return answerBy(moved);
    if (!entry && this.#latest) throw new BadRequest(unknownPath, 404);

    const request = await this.#requestIn(call[0], call[1]);
    const type = request && (entry?.type ?? generatedType(path, request));
    if (!request || !type) throw new BadRequest(unknownPath, 404);
    const [replaced, ...more] = this.#uncalled(type, request);
    if (replaced) {
      if (entry && more.length === 0 && takes(replaced, request)) return answerBy(replaced);
      throw new BadRequest(`${unknownPath}, and admitting the request could skip ${replaced.config.name}`, 404);
    }
    // Without the configurations, only a call shows an old replica that a rollout has begun. That counts once in its life.
    const now = this.#context.clock.now();
    const since = entry ? Math.max(entry.changedAt, this.#startedAt) : (this.#firstSkippedAt ??= now);
    if (now - since > rolloutTime) {
      const cause =
        "The webhook configuration and the operator's image are of different releases: deploy them together";
      throw new BadRequest(`${unknownPath}. ${cause}`, 404);
    }
    this.#skipped.inc();
    const message = "Admitted a request for a webhook that this release does not have, as during a rollout";
    this.#warnings.report("warn", "skipped", message, { path: path.slice(0, 256) });
    const warning = `the webhook ${entry?.name ?? `at ${path}`} was skipped: this replica of its operator is of another release`;
    return admissionReview({ uid: request.uid, allowed: true, warnings: [warning] });
  }

  /** A reading begins after the call came, and calls share it, so that a flood of them costs one request at a time. */
  #readConfigurations(): Promise<void> {
    return (this.#nextReading ??= this.#reading =
      this.#reading.then(async () => {
        this.#nextReading = undefined;
        // If the API server does not answer, what was seen before stands.
        this.#latest = await this.#own.configured()?.catch(() => this.#latest);
        for (const entry of this.#latest ?? []) this.#seen.set(entry.path, entry);
      }));
  }

  /** What says which request a review is for, if the body is one. */
  async #requestIn(bytes: Buffer, deadline: number): Promise<Subject | undefined> {
    const { heap } = this.#memory;
    let held = 0;
    try {
      const scanned = scan(bytes, heap.size);
      await heap.acquire(scanned.heapBytes, deadline);
      held = scanned.heapBytes;
      const { value } = parseReview(bytes, scanned);
      const { uid, kind, resource, subResource, operation } = requestOf(
        value,
        "admission.k8s.io/v1",
        "AdmissionReview",
      );
      return { uid, kind, resource, subResource, operation } as Subject;
    } catch (error) {
      if (error instanceof BadRequest && error.code === 400) return undefined;
      throw error;
    } finally {
      heap.release(held);
    }
  }

  /** Our webhooks for this request, in any version of its kind, that the configurations are not known to call. */
  #uncalled(type: ConfiguredWebhook["type"], { resource, subResource, operation }: Subject): Webhook[] {
    const ours = this.#own.webhooks.filter(({ config }) => config.type === type);
    const entries = this.#latest?.filter((entry) => entry.type === type) ?? [];
    const isCalled = ({ config }: Webhook): boolean =>
      entries.some(({ name, path }) => name === config.name || path === config.path);
    const covers = ({ config }: Webhook): boolean =>
      config.rules.some(
        ({ apiGroups, resources, operations }) =>
          names(apiGroups, resource?.group) &&
          names(operations, operation) &&
          resources.some((each) => {
            const [plural, part = ""] = each.split("/");
            return names([plural], resource?.resource) && names([part], subResource ?? "");
          }),
      );
    // Those of one name are one handler, at the path of each version of its kind.
    const handlers = [...Map.groupBy(ours, ({ config }) => config.name).values()];
    return handlers.flatMap((alike) => (alike.some(isCalled) || !covers(alike[0]!) ? [] : alike[0]!));
  }
}

type Subject = Pick<AdmissionRequest, "uid"> &
  Partial<Pick<AdmissionRequest, "kind" | "resource" | "subResource" | "operation">>;

function names(list: readonly (string | undefined)[], value: string | undefined): boolean {
  return list.includes("*") || list.includes(value);
}

/** Whether a webhook that covers a request would surely be given it, and in this version. */
function takes({ config }: Webhook, { resource }: Subject): boolean {
  const selects = config.objectSelector ?? config.namespaceSelector ?? config.matchConditions;
  return !selects && config.rules.some(({ apiVersions }) => names(apiVersions, resource?.version));
}

/** Without the configurations, a path tells only if it is a default one for the request's kind. */
function generatedType(path: string, { kind }: Subject): ConfiguredWebhook["type"] | undefined {
  if (!kind || ![kind.group, kind.version, kind.kind].every((each) => typeof each === "string")) return undefined;
  const method = ["mutate", "validate", "enforce"].find((each) => defaultPath(each, kind) === path);
  if (method === undefined) return undefined;
  return method === "mutate" ? "mutating" : "validating";
}
