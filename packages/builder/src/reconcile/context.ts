// The `ctx` that the user's function gets. A new method is declared in types/context.ts, and implemented here.
//
// It only checks what the chain declared and passes each call on, to objects/, children/ or status/. Every call is
// tracked, so that the reconcile ends after all that it began, and none is accepted once the reconcile has ended.
import { copy, deepEqual, developerError, formatKey, parseDuration } from "@keelson/api";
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
import type { EventRecorder, Gate, Metrics, OperatorInfo, Runnable } from "@keelson/manager";
import type { ChildDeps } from "../children/apply.ts";
import { Children } from "../children/children.ts";
import { Notes } from "../objects/notes.ts";
import { getTracked, listTracked } from "../objects/reader.ts";
import { inputOf } from "../runnables/dynamic-runnable.ts";
import type { DynamicRunnables } from "../runnables/registry.ts";
import type { Settings } from "../spec/options.ts";
import { isSameKind, watchesOf } from "../spec/spec.ts";
import type { WriteDeclaration } from "../spec/spec.ts";
import type { ReconcileState } from "../state/state.ts";
import { redactMessages } from "../status/messages.ts";
import { statusOf } from "../status/draft.ts";
import type { StatusDraft } from "../status/draft.ts";
import { runStep } from "../steps/step.ts";
import type { KindQuery } from "../triggers/dynamic-watches.ts";
import type { ApplyOptions, ListQuery, Live, PermittedContext, WriteVerb } from "../types/context.ts";
import { decodeKey, describe } from "../types/keys.ts";
import { operatorFault } from "../types/outcome.ts";
import type { StepFunction, StepOptions } from "../types/step.ts";
import type { Target } from "../types/triggers.ts";
import { keepsAll } from "../util/additions.ts";
import { PendingCalls } from "./pending-calls.ts";

/** What the user's function can reach through its context. */
export interface ContextDeps extends ChildDeps {
  readonly settings: Settings;
  readonly runnables: DynamicRunnables;
}

/** What the user's function gets. It checks at run time what `Context` checks at compile time. */
export class ReconcileContext implements Record<Exclude<keyof PermittedContext, "~grants">, unknown> {
  readonly #deps: ContextDeps;
  readonly #state: ReconcileState;
  readonly #children: Children;
  readonly #status: StatusDraft | undefined;
  readonly #calls = new PendingCalls();
  readonly #object: KubeObject | undefined;
  readonly #gets: { kind: Kind; key: Target; object: KubeObject | undefined }[] = [];
  readonly #kept: string[] = [];
  #snapshots: Map<Live<unknown>, unknown> | undefined;
  #client: Client | undefined;
  #notes: Notes | undefined;

  constructor(deps: ContextDeps, object: KubeObject | undefined, status: StatusDraft | undefined) {
    const { state, ownership } = deps;
    this.#deps = deps;
    this.#state = state;
    this.#children = new Children(deps, ownership.owner(state.key, object), (note) =>
      this.#notesOfObject().remember(note, undefined),
    );
    this.#status = status;
    this.#object = object;
    if (object) state.redactor.note(object, object);
  }

  /** Closes a context, and waits for the calls that were not awaited. Gives their failures, and what it kept. */
  static async end(context: ReconcileContext): Promise<{ failures: unknown[]; kept: string[] }> {
    return { failures: await context.#calls.end(), kept: context.#kept };
  }

  /** A text without the values of the Secrets that the reconcile has handled. */
  static redact(context: object, text: string): string {
    return (context as ReconcileContext).#state.redactor.redact(text);
  }

  get owner(): KubeObject | undefined {
    return this.#object;
  }

  get id(): string {
    return this.#state.id;
  }

  get metrics(): Metrics {
    return this.#state.env.metrics;
  }

  get signal(): AbortSignal {
    return this.#state.signal;
  }

  get log(): Logger {
    return this.#state.log;
  }

  get clock(): Clock {
    return this.#state.env.clock;
  }

  get events(): EventRecorder {
    return this.#state.redactor.events(this.#state.env.events);
  }

  get operator(): OperatorInfo {
    return this.#state.env.operator;
  }

  get status(): Fields {
    return this.#draft().fields;
  }

  get client(): Client {
    this.#checkPermitted("client");
    const { callSignal, redactor, progress } = this.#state;
    const overrides = { signal: callSignal, beforeSend: () => this.#checkOpen() };
    return (this.#client ??= progress.tracked("ctx.client", redactor.client(this.#deps.access.client(overrides))));
  }

  get(kind: Kind, key: Target): Promise<KubeObject | undefined> {
    return this.#trackObjects("ctx.get", [kind, key], async () => {
      const object = await getTracked(this.#deps, kind, key);
      this.#gets.push({ kind, key, object });
      return object;
    });
  }

  list(kind: Kind, query?: ListQuery): Promise<KubeObject[]> {
    return this.#trackObjects("ctx.list", [kind], () => listTracked(this.#deps, kind, query));
  }

  children(kind: Kind): Promise<KubeObject[]> {
    return this.#trackObjects("ctx.children", [kind], () => this.#children.list(kind));
  }

  apply(kind: Kind, object: KubeInput, options: ApplyOptions = {}): Promise<KubeObject> {
    return this.#trackObjects("ctx.apply", [kind, object], () => this.#children.apply(kind, object, options));
  }

  prune(kind: Kind): Promise<void> {
    return this.#track("ctx.prune", [kind], () => this.#children.prune(kind));
  }

  create(kind: Kind, object: KubeInput): Promise<KubeObject> {
    return this.#trackObjects("ctx.create", [kind, object], async () => {
      if (this.#owns(kind)) return this.#children.create(kind, object);
      const declared = this.#checkWrite(kind, "create");
      const namespace =
        (kind.scope === "Namespaced" && object.metadata?.namespace) || this.#state.defaultNamespace(kind, declared);
      return this.#deps.writer.create(kind, { ...object, metadata: { ...object.metadata, namespace } });
    });
  }

  patch(kind: Kind, object: KubeObject, edit: (draft: Fields) => void): Promise<KubeObject | undefined> {
    return this.#trackObjects("ctx.patch", [kind, object], async () => {
      this.#checkWrite(kind, "patch");
      const { redactor } = this.#state;
      return this.#deps.writer.patchTo(kind, object, (current) =>
        this.#checkEdit(current, redactor.note(kind, edited(edit, redactor.note(kind, current)))),
      );
    });
  }

  patchStatus(kind: Kind, object: KubeObject, edit: (status: Fields) => void): Promise<KubeObject | undefined> {
    const change = (current: KubeObject): object => {
      const stored = statusOf(current);
      const status = redactMessages(edited(edit, stored), stored, (text) => this.#state.redactor.redact(text));
      return deepEqual(status, stored) ? current : this.#checkEdit(current, { ...current, status });
    };
    return this.#track("ctx.patchStatus", [kind, object], async () => {
      this.#checkWrite(kind, "status");
      return this.#deps.writer.patchTo(kind, object, change, "status");
    });
  }

  delete(kind: Kind, object: KubeObject, options?: DeleteOptions): Promise<void> {
    return this.#track("ctx.delete", [kind, object], async () => {
      const declared = this.#declaredWrites(kind, "delete").length > 0;
      if (this.#owns(kind) && !declared) return this.#children.delete(kind, object, options);
      this.#checkWrite(kind, "delete");
      await this.#deps.writer.delete(kind, object, { ...options, requeue: true });
    });
  }

  discover(query: KindQuery): Promise<DynamicKind | undefined> {
    return this.#track("ctx.discover", [query], async () => {
      this.#checkPermitted("discover");
      const { state, access } = this.#deps;
      const name = `${"kind" in query ? query.kind : query.plural} in ${query.apiVersion}`;
      const { kind, unsubscribe } = await access.dynamic.discover(query, state.enqueuer(`${name} came or went`));
      state.subscriptions.push(unsubscribe);
      if (!kind) state.readSet.recordOther(name, async () => !(await access.discover(query)));
      state.observer.read(`discovery of ${name}${kind ? "" : " (absent)"}`);
      return kind;
    });
  }

  step<T>(name: string, ...rest: [StepFunction<T>] | [StepOptions, StepFunction<T>]): Promise<T> {
    const [options, work] = rest.length === 2 ? rest : [{}, rest[0]];
    return this.#track("ctx.step", [name], () => runStep(this.#state, name, options, work));
  }

  recall(name: string): Promise<unknown> {
    return this.#track("ctx.recall", [name], async () => this.#notesOfObject().recall(name));
  }

  remember(name: string, value: unknown): Promise<void> {
    return this.#track("ctx.remember", [name], async () => {
      const { primary, options } = this.#deps.spec;
      if (primary && options.finalizer === false && this.#declaredWrites(primary, "patch").length === 0)
        this.#refuse(
          `may not put a note on its object: remove \`finalizer: false\`, which gives up the right to patch it`,
        );
      return this.#notesOfObject().remember(name, value);
    });
  }

  setCondition(condition: Condition): void {
    this.#draft().setCondition(condition, this.clock.now());
  }

  requeueAfter(delay: Duration): void {
    this.#checkOpen();
    this.#state.requeueWithin(parseDuration(delay));
  }

  isOpen(gate: Gate): boolean {
    this.#checkOpen();
    this.#state.subscriptions.push(gate.subscribe(this.#state.enqueuer(`gate ${gate.name} changed`)));
    this.#state.observer.read(`gate ${gate.name} (${gate.isOpen ? "open" : "shut"})`);
    const { isOpen } = gate;
    this.#state.readSet.recordOther(`gate ${gate.name}`, () => gate.isOpen === isOpen);
    return isOpen;
  }

  snapshot<T>(store: Live<T>): T {
    this.#checkOpen();
    const snapshots = (this.#snapshots ??= new Map());
    if (!snapshots.has(store)) {
      const { current } = store;
      snapshots.set(store, current);
      const isCurrent = async (): Promise<boolean> =>
        (await store.isCurrent?.()) !== false && store.current === current;
      this.#state.readSet.recordOther(store.name, isCurrent);
      this.#state.subscriptions.push(store.subscribe(this.#state.enqueuer(`${store.name} changed`)));
      this.#state.observer.read(store.name);
    }
    return snapshots.get(store) as T;
  }

  keep(runnable: Runnable): void {
    this.#checkOpen();
    const { name } = runnable;
    if (this.#kept.includes(name)) return;
    this.#kept.push(name);
    const { state, runnables } = this.#deps;
    const reads = new Map<string, unknown>();
    for (const { kind, key, object } of this.#gets) {
      reads.set(describe(kind, typeof key === "string" ? { name: key } : key), inputOf(object));
    }
    for (const [store, value] of this.#snapshots ?? []) reads.set(store.name, value);
    void this.#track("ctx.keep", [name], async () => {
      const maker = await runnables.add(state.queueKey, runnable, { object: inputOf(this.#object), reads });
      if (maker !== state.queueKey)
        state.observer.read(`the kept runnable "${name}" of ${formatKey(decodeKey(maker))}`);
    });
  }

  #track<T>(name: string, args: readonly unknown[], call: () => Promise<T>): Promise<T> {
    this.#checkOpen();
    return this.#calls.track(this.#state.progress.track(name, args, call()));
  }

  /** Tracks a call that sends or gives objects, whose values must not be published if they are Secrets. */
  #trackObjects<T>(name: string, args: readonly [Kind, (object | string)?], call: () => Promise<T>): Promise<T> {
    const [kind, sent] = args;
    const { redactor } = this.#state;
    if (kind.kind !== "Secret") return this.#track(name, args, call);
    redactor.note(kind, sent);
    return this.#track(name, args, async () => redactor.note(kind, await call()));
  }

  #draft(): StatusDraft {
    this.#checkOpen();
    return this.#status ?? this.#refuse("has no status to write: add .reports() to it");
  }

  #notesOfObject(): Notes {
    if (!this.#object) this.#refuse("has no object to keep a note on: start the chain with .for(Kind)");
    return (this.#notes ??= new Notes(this.#deps, this.#object));
  }

  #owns(kind: Kind): boolean {
    return watchesOf(this.#deps.spec, kind).some(({ role }) => role === "owns");
  }

  #declaredWrites(kind: Kind, verb: WriteVerb): WriteDeclaration[] {
    return this.#deps.spec.writes.filter((each) => isSameKind(each.kind, kind) && each.verbs.includes(verb));
  }

  /** Throws unless the write is allowed. Gives its declarations. */
  #checkWrite(kind: Kind, verb: WriteVerb): WriteDeclaration[] {
    this.#state.readSet.throwIfRefuted();
    const declared = this.#declaredWrites(kind, verb);
    if (declared.length > 0 || ("dynamic" in kind && this.#deps.spec.permits.length > 0)) return declared;
    this.#refuse(`may not write ${kind.kind} that way: add .writes(${kind.kind}, ["${verb}"]) to it`);
  }

  /** What a partial list left out may be the source of what is there, so an edit may then only add to that. */
  #checkEdit<T extends object>(current: KubeObject, next: T): T {
    const { waitForRest } = this.#state.readSet;
    if (waitForRest && !keepsAll(current, next)) waitForRest();
    return next;
  }

  #checkPermitted(member: string): void {
    this.#checkOpen();
    if (this.#deps.spec.permits.length === 0) this.#refuse(`has no ctx.${member}: add .permit(…) to it`);
  }

  #checkOpen(): void {
    if (this.#calls.ended) this.#refuse("used the context of a run that has ended: await every call before returning");
  }

  #refuse(what: string): never {
    throw developerError(new Error(`Controller ${this.#deps.spec.name} ${what}`), operatorFault);
  }
}

function edited(edit: (draft: Fields) => unknown, original: object): Fields {
  const draft = copy(original) as Fields;
  if (edit(draft) instanceof Promise)
    throw developerError(new Error("An edit cannot be async: await what it needs before the patch"), operatorFault);
  return draft;
}
