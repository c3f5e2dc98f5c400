// Runs one reconcile in this process. From reading the object to writing its status it takes the same path as in an
// operator; only the objects are in memory (store.ts).
import { formatKey, parseDuration, systemClock, timestamp } from "@keelson/api";
import type { Clock, Kind, KubeInput, KubeObject, ObjectKey, ObjectOf } from "@keelson/api";
import { finalizerNames, needsFinalizer, partsOf, reconcileInMemory } from "@keelson/builder/testing";
import type { ReconcileEnv } from "@keelson/builder/testing";
import { createLogger, createMetrics } from "@keelson/manager";
import type { Metrics, OperatorInfo, Runnable } from "@keelson/manager";
import type { LogEntry, Name } from "../harness/types.ts";
import { MemoryStore } from "./store.ts";
import type { ReconcileCall, Reconciled } from "./types.ts";

/** What a later call takes over from an earlier one. */
interface Left {
  readonly store: MemoryStore;
  readonly key: ObjectKey;
  readonly kind: Kind | undefined;
  readonly now: number;
  readonly operator: OperatorInfo;
  readonly metrics: Metrics;
}

const left = Symbol("left");

/**
 * Runs one reconcile of a controller over objects in memory, with no cluster. Its declarations are enforced. No API
 * server is there to validate objects, fill in a built-in kind's defaults or collect garbage. For those, use
 * `startOperator`.
 *
 * @example
 * ```ts
 * const first = await callReconcile(sites, { kind: Site, object: { spec: { image: "nginx:1.27" } } });
 * assert.equal(first.outcome, "waiting");
 * assert.equal(first.children(Deployment).length, 1);
 *
 * const last = await callReconcile(sites, { kind: Site, after: first, deleting: true });
 * assert.equal(last.object, undefined);
 * ```
 */
export async function callReconcile<K extends Kind = Kind, const Others extends readonly Kind[] = []>(
  controller: Runnable,
  call: ReconcileCall<K, Others> = {},
): Promise<Reconciled<K>> {
  const parts = partsOf(controller);
  const { spec } = parts;
  const given = call as unknown as ReconcileCall;
  const earlier = (call.after as { [left]?: Left } | undefined)?.[left];
  if (call.after && !earlier) throw new TypeError("`after` must be what an earlier callReconcile gave");
  const now = (call.now?.getTime() ?? earlier?.now ?? Date.now()) + parseDuration(call.advance ?? 0);
  if (Number.isNaN(now)) throw new RangeError("`now` is not a valid date");
  const clock: Clock = { ...systemClock, now: () => now };
  const operator: OperatorInfo = {
    name: call.operator?.name ?? earlier?.operator.name ?? "operator",
    namespace: call.operator?.namespace ?? earlier?.operator.namespace ?? "operator-system",
    watchNamespaces: [],
    dryRun: false,
    webhookPort: 0,
  };
  const store = new MemoryStore(clock, earlier?.store);
  const key = keyOf(spec, given, earlier);
  const inPlace = (kind: Kind, { namespace, name }: ObjectKey): ObjectKey =>
    kind.scope === "Cluster" ? { name } : { namespace: namespace ?? key.namespace ?? "default", name };

  if (spec.primary && call.object) store.put(spec.primary, key, call.object);
  for (const pair of given.objects ?? []) {
    const [kind, object] = (Array.isArray(pair) ? pair : []) as [Kind?, KubeInput?];
    const { namespace, name } = object?.metadata ?? {};
    if (!kind?.plural || !name) {
      throw new TypeError(
        'Each of `objects` is a kind and an object with a name: [Secret, { metadata: { name: "a" } }]',
      );
    }
    store.put(kind, inPlace(kind, { namespace, name }), object!);
  }
  const doomed = call.deleting && store.find(spec.primary!, key);
  if (doomed) {
    // An object that no reconcile has seen would have gone at once.
    const own = !earlier && needsFinalizer(spec) ? finalizerNames(spec, operator).slice(0, 1) : undefined;
    const { finalizers = own, deletionTimestamp = timestamp(now) } = doomed.metadata;
    store.put(spec.primary!, key, { metadata: { finalizers, deletionTimestamp } });
  }

  const logs: LogEntry[] = [];
  const events: Reconciled["events"][number][] = [];
  const metrics = earlier?.metrics ?? createMetrics();
  const ended = new AbortController();
  const { steps: standIns = {} } = call;
  const env: ReconcileEnv = {
    name: spec.name,
    operator,
    clock,
    metrics,
    log: createLogger({ destination: { write: (line) => logs.push(JSON.parse(line) as LogEntry) } }),
    events: {
      normal: (_regarding, reason, message) => void events.push({ type: "Normal", reason, message }),
      warning: (_regarding, reason, message) => void events.push({ type: "Warning", reason, message }),
    },
    signal: ended.signal,
    forceSignal: ended.signal,
    attribute: (_log, work) => work(),
    checkFence: () => {},
    interceptStep: async ({ name }, perform) => (Object.hasOwn(standIns, name) ? standIns[name]!() : perform()),
  };
  const run = await reconcileInMemory(parts, key, store, env).finally(() => ended.abort());
  if (store.refusal) throw store.refusal;

  const object = spec.primary && store.find(spec.primary, key);
  const result: Reconciled = {
    outcome: run.ended?.result ?? "skipped",
    reason: run.ended?.reason,
    message: run.ended?.message,
    object,
    status: object?.status as Reconciled["status"],
    writes: store.writes,
    deletes: store.writes.flatMap(({ verb, kind, namespace, name }) =>
      verb === "delete" ? [{ kind, namespace, name: name! }] : [],
    ),
    events,
    steps: run.steps,
    requeueAfter: run.requeueAfter,
    kept: run.kept,
    logs,
    children: (kind) => store.all(kind).filter(run.controls),
    get<C extends Kind>(kind: C, name: Name): ObjectOf<C> {
      const wanted = inPlace(kind, typeof name === "string" ? { name } : name);
      const found: KubeObject | undefined = store.find(kind, wanted);
      if (!found) throw new Error(`${kind.kind} ${formatKey(wanted)} does not exist`);
      return found;
    },
    metrics: () => metrics.registry.metrics(),
  };
  const value: Left = { store, key, kind: spec.primary, now, operator, metrics };
  return Object.defineProperty(result, left, { value }) as unknown as Reconciled<K>;
}

/** The key to reconcile. Throws if the call does not fit the controller. */
function keyOf(
  { name: controller, primary, keys }: ReturnType<typeof partsOf>["spec"],
  { kind, object, key, deleting }: ReconcileCall,
  earlier: Left | undefined,
): ObjectKey {
  const last = earlier?.kind?.kind === primary?.kind ? earlier?.key : undefined;
  if (!primary) {
    const chosen = key ?? last ?? keys[0];
    if (chosen && !kind && !object && !deleting) return chosen;
    throw new TypeError(`Controller ${controller} is for keys: give callReconcile a \`key\`, and no kind or object`);
  }
  if (kind?.apiVersion !== primary.apiVersion || kind.kind !== primary.kind || key) {
    throw new TypeError(
      `Controller ${controller} is for ${primary.kind} (${primary.apiVersion}): give callReconcile that \`kind\` and an \`object\``,
    );
  }
  if (!object && !last) throw new TypeError(`Give callReconcile the ${primary.kind} to reconcile, as \`object\``);
  const metadata = (object as KubeInput | undefined)?.metadata;
  const name = metadata?.name ?? last?.name ?? "test";
  if (primary.scope === "Cluster") return { name };
  return { namespace: metadata?.namespace ?? (last ?? earlier?.key)?.namespace ?? "default", name };
}
