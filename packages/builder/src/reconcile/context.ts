import { copy, deepEqual, formatKey, parseDuration } from "@keelson/api";
import type {
  Clock,
  Condition,
  Duration,
  DynamicKind,
  Fields,
  Kind,
  KubeInput,
  KubeObject,
  Logger,
} from "@keelson/api";
import type { Client, DeleteOptions } from "@keelson/client";
import type { EventRecorder, Gate, OperatorInfo, Runnable } from "@keelson/manager";
import { Calls } from "./pending-calls.ts";
import { Children } from "../children/children.ts";
import { redactConditions } from "../status/conditions.ts";
import type { ListQuery, PermittedContext, WriteVerb, Live } from "../types/context.ts";
import type { KindQuery } from "../triggers/dynamic-watches.ts";
import { inputOf } from "../runnables/dynamic-runnable.ts";
import { decodeKey, describe } from "../types/keys.ts";
import { patchTo } from "../objects/patch.ts";
import { isSameKind } from "../spec/spec.ts";
import type { WriteDeclaration } from "../spec/spec.ts";
import { defaultNamespace, get, list, relationsTo } from "../objects/reader.ts";
import type { Run } from "../state/state.ts";
import { statusOf } from "../status/draft.ts";
import type { StatusDraft } from "../status/draft.ts";
import type { Target } from "../triggers/mappers.ts";
import { create, remove } from "../objects/writer.ts";

/** What the user's function gets. It checks at run time what `Context` checks at compile time. */
export class ReconcileContext implements Record<Exclude<keyof PermittedContext, "~grants">, unknown> {
  readonly #run: Run;
  readonly #children: Children;
  readonly #status: StatusDraft | undefined;
  readonly #calls = new Calls();
  readonly #object: KubeObject | undefined;
  readonly #got: { kind: Kind; key: Target; object: KubeObject | undefined }[] = [];
  readonly #kept: string[] = [];
  #snapshots: Map<Live<unknown>, unknown> | undefined;
  #client: Client | undefined;

  constructor(run: Run, object: KubeObject | undefined, status: StatusDraft | undefined) {
    this.#run = run;
    this.#children = new Children(run, run.services.ownership.owner(run.key, object));
    this.#status = status;
    this.#object = object;
    if (object) run.redactor.note(object, object);
  }

  /** Closes a context, and waits for the calls that were not awaited. Gives their failures, and what it kept. */
  static async end(context: ReconcileContext): Promise<{ failures: unknown[]; kept: string[] }> {
    return { failures: await context.#calls.end(), kept: context.#kept };
  }

  get signal(): AbortSignal {
    return this.#run.signal;
  }

  get log(): Logger {
    return this.#run.log;
  }

  get clock(): Clock {
    return this.#run.services.context.clock;
  }

  get events(): EventRecorder {
    return this.#run.redactor.events(this.#run.services.context.events);
  }

  get operator(): OperatorInfo {
    return this.#run.services.context.operator;
  }

  get status(): Fields {
    return this.#draft().fields;
  }

  get client(): Client {
    this.#checkPermitted("client");
    const { services, callSignal, redactor, progress } = this.#run;
    const overrides = { signal: callSignal, beforeSend: () => this.#checkOpen() };
    return (this.#client ??= progress.showing("ctx.client", redactor.client(services.context.client.with(overrides))));
  }

  get(kind: Kind, key: Target): Promise<KubeObject | undefined> {
    return this.#trackObjects("ctx.get", [kind, key], async () => {
      const object = await get(this.#run, kind, key);
      this.#got.push({ kind, key, object });
      return object;
    });
  }

  list(kind: Kind, query?: ListQuery): Promise<KubeObject[]> {
    return this.#trackObjects("ctx.list", [kind], () => list(this.#run, kind, query));
  }

  children(kind: Kind): Promise<KubeObject[]> {
    return this.#trackObjects("ctx.children", [kind], () => this.#children.list(kind));
  }

  apply(kind: Kind, object: KubeInput, options?: { readonly adopt?: boolean }): Promise<KubeObject> {
    return this.#trackObjects("ctx.apply", [kind, object], () =>
      this.#children.apply(kind, object, options?.adopt === true),
    );
  }

  prune(kind: Kind): Promise<void> {
    return this.#track("ctx.prune", [kind], () => this.#children.prune(kind));
  }

  create(kind: Kind, object: KubeInput): Promise<KubeObject> {
    return this.#trackObjects("ctx.create", [kind, object], async () => {
      if (this.#owns(kind)) return this.#children.create(kind, object);
      this.#checkWrite(kind, "create");
      const declared = this.#declaredWrites(kind, "create");
      const namespace =
        (kind.scope === "Namespaced" && object.metadata?.namespace) || defaultNamespace(this.#run, kind, declared);
      return create(this.#run, kind, { ...object, metadata: { ...object.metadata, namespace } });
    });
  }

  patch(kind: Kind, object: KubeObject, edit: (draft: Fields) => void): Promise<KubeObject | undefined> {
    return this.#trackObjects("ctx.patch", [kind, object], async () => {
      this.#checkWrite(kind, "patch");
      const { redactor } = this.#run;
      return patchTo(this.#run, kind, object, (current) =>
        redactor.note(kind, edited(edit, redactor.note(kind, current))),
      );
    });
  }

  patchStatus(kind: Kind, object: KubeObject, edit: (status: Fields) => void): Promise<KubeObject | undefined> {
    const change = (current: KubeObject): object => {
      const stored = statusOf(current);
      const status = redactConditions(edited(edit, stored), stored, (text) => this.#run.redactor.redact(text));
      return deepEqual(status, stored) ? current : { ...current, status };
    };
    return this.#track("ctx.patchStatus", [kind, object], async () => {
      this.#checkWrite(kind, "status");
      return patchTo(this.#run, kind, object, change, "status");
    });
  }

  delete(kind: Kind, object: KubeObject, options?: DeleteOptions): Promise<void> {
    return this.#track("ctx.delete", [kind, object], async () => {
      if (this.#owns(kind) && !this.#writes(kind, "delete")) return this.#children.delete(kind, object, options);
      this.#checkWrite(kind, "delete");
      await remove(this.#run, kind, object, { ...options, echo: true });
    });
  }

  discover(query: KindQuery): Promise<DynamicKind | undefined> {
    return this.#track("ctx.discover", [query], async () => {
      this.#checkPermitted("discover");
      const run = this.#run;
      const name = `${"kind" in query ? query.kind : query.plural} in ${query.apiVersion}`;
      const { kind, undo } = await run.services.foundKinds.discover(query, run.waker(`${name} came or went`));
      run.undos.push(undo);
      if (!kind) run.readSet.consulted(name, async () => !(await run.services.context.client.discover(query)));
      run.note("reads", `discovery of ${name}${kind ? "" : " (absent)"}`);
      return kind;
    });
  }

  setCondition(condition: Condition): void {
    this.#draft().setCondition(condition, this.clock.now());
  }

  requeueAfter(delay: Duration): void {
    this.#checkOpen();
    this.#run.requeueWithin(parseDuration(delay));
  }

  isOpen(gate: Gate): boolean {
    this.#checkOpen();
    this.#run.undos.push(gate.subscribe(this.#run.waker(`gate ${gate.name} changed`)));
    this.#run.note("reads", `gate ${gate.name} (${gate.isOpen ? "open" : "shut"})`);
    const { isOpen } = gate;
    this.#run.readSet.consulted(`gate ${gate.name}`, () => gate.isOpen === isOpen);
    return isOpen;
  }

  snapshot<T>(store: Live<T>): T {
    this.#checkOpen();
    const snapshots = (this.#snapshots ??= new Map());
    if (!snapshots.has(store)) {
      const { current } = store;
      snapshots.set(store, current);
      this.#run.readSet.consulted(
        store.name,
        async () => (await store.isCurrent?.()) !== false && store.current === current,
      );
      this.#run.undos.push(store.subscribe(this.#run.waker(`${store.name} changed`)));
      this.#run.note("reads", store.name);
    }
    return snapshots.get(store) as T;
  }

  keep(runnable: Runnable): void {
    this.#checkOpen();
    const { name } = runnable;
    if (this.#kept.includes(name)) return;
    this.#kept.push(name);
    const run = this.#run;
    const reads = new Map<string, unknown>();
    for (const { kind, key, object } of this.#got) {
      reads.set(describe(kind, typeof key === "string" ? { name: key } : key), inputOf(object));
    }
    for (const [store, value] of this.#snapshots ?? []) reads.set(store.name, value);
    void this.#track("ctx.keep", [name], async () => {
      const maker = await run.services.kept.add(run.id, runnable, { object: inputOf(this.#object), reads });
      if (maker !== run.id) run.note("reads", `the kept runnable "${name}" of ${formatKey(decodeKey(maker))}`);
    });
  }

  #track<T>(name: string, args: readonly unknown[], call: () => Promise<T>): Promise<T> {
    this.#checkOpen();
    return this.#calls.track(this.#run.progress.during(name, args, call()));
  }

  /** Tracks a call that sends or gives objects, whose values must not be published if they are Secrets. */
  #trackObjects<T>(name: string, args: readonly [Kind, (object | string)?], call: () => Promise<T>): Promise<T> {
    const [kind, sent] = args;
    const { redactor } = this.#run;
    if (kind.kind !== "Secret") return this.#track(name, args, call);
    redactor.note(kind, sent);
    return this.#track(name, args, async () => redactor.note(kind, await call()));
  }

  #draft(): StatusDraft {
    this.#checkOpen();
    return this.#status ?? this.#refuse("has no status to write: add .reports() to it");
  }

  #owns(kind: Kind): boolean {
    return relationsTo(this.#run, kind).some(({ role }) => role === "owns");
  }

  #writes(kind: Kind, verb: WriteVerb): boolean {
    return this.#declaredWrites(kind, verb).length > 0;
  }

  #declaredWrites(kind: Kind, verb: WriteVerb): WriteDeclaration[] {
    return this.#run.services.plan.writes.filter((each) => isSameKind(each.kind, kind) && each.verbs.includes(verb));
  }

  #checkWrite(kind: Kind, verb: WriteVerb): void {
    this.#run.readSet.throwIfRefuted();
    if (this.#writes(kind, verb) || ("dynamic" in kind && this.#run.services.plan.permits.length > 0)) return;
    this.#refuse(`may not write ${kind.kind} that way: add .writes(${kind.kind}, ["${verb}"]) to it`);
  }

  #checkPermitted(member: string): void {
    this.#checkOpen();
    if (this.#run.services.plan.permits.length === 0) this.#refuse(`has no ctx.${member}: add .permit(…) to it`);
  }

  #checkOpen(): void {
    if (this.#calls.ended) this.#refuse("used the context of a run that has ended: await every call before returning");
  }

  #refuse(what: string): never {
    throw new Error(`Controller ${this.#run.services.plan.name} ${what}`);
  }
}

function edited(edit: (draft: Fields) => unknown, original: object): Fields {
  const draft = copy(original) as Fields;
  if (edit(draft) instanceof Promise) throw new Error("An edit cannot be async: await what it needs before the patch");
  return draft;
}
