import { isDeepStrictEqual } from "node:util";
import type { z } from "zod";
import { Listeners, Notifier, ownNamespace, resolveNamespace } from "@keelson/api";
import type { Frozen } from "@keelson/api";
import { ConfigMap } from "@keelson/api/kinds";
import { gate } from "../runnable/gate.ts";
import type { Gate, RunContext, Runnable } from "../runnable/runnable.ts";
import { parseConfigDocument, readConfigText } from "../config/document.ts";
import { ConfigError } from "../config/errors.ts";
import { resolveConfig } from "../config/resolve.ts";
import { shapeOf } from "../config/schema.ts";

/** How long `onChange` may hold up later edits before that is reported. */
const slowChange = 30_000;

/** Options of `configMapStore`. */
export interface ConfigMapStoreOptions<T> {
  /** The ConfigMap's name. */
  readonly name: string;
  /** The ConfigMap's namespace. The operator's own by default. */
  readonly namespace?: string;
  /** Describes the ConfigMap's keys, or the document under `key`. */
  readonly schema: z.ZodType<T>;
  /** The one key that holds the settings, as a YAML or JSON document. */
  readonly key?: string;
  /**
   * What to do if there is no good value at start. `wait`, the default, leaves `ready` closed. `fail` stops the
   * manager. `defaults` uses the schema's defaults if the ConfigMap is missing.
   */
  readonly startup?: "wait" | "fail" | "defaults";
  /** Is called with the first value, before the gate opens, and with each different one. What it throws is logged. */
  onChange?(this: void, current: Frozen<T>, previous: Frozen<T> | undefined): void | Promise<void>;
}

/** Settings that follow a ConfigMap, on every replica. */
export interface ConfigMapStore<T> extends Runnable {
  /** Opens with the first good value, and stays open. */
  readonly ready: Gate;
  /** The last good value, frozen. A reconcile reads it with `ctx.snapshot`. Throws before `ready` has opened. */
  readonly current: Frozen<T>;
  /** Calls `listener` each time that `current` changes, until the returned function is called. */
  subscribe(listener: () => void): () => void;
  /** Asks the server whether the store has seen the ConfigMap as it now is. */
  isCurrent(): Promise<boolean>;
}

/**
 * Makes settings that follow a ConfigMap while the operator runs. A bad edit or a deletion is reported, and the last
 * good value stays.
 *
 * @example
 * ```ts
 * const settings = configMapStore({ name: "settings", schema: z.object({ greeting: z.string().default("Hello") }) });
 * const greet = periodic("greet", "1m", ({ log }) => log.info(settings.current.greeting));
 * manager.add(greet, { when: [settings.ready] });
 * ```
 */
export function configMapStore<T>(options: ConfigMapStoreOptions<T>): ConfigMapStore<T> {
  const { name, schema, key, startup = "wait", onChange } = options;
  const declaration = { kind: ConfigMap, namespace: options.namespace ?? ownNamespace, names: [name] };
  const title = `config-${[options.namespace, name, key].filter(Boolean).join("-")}`;
  let loaded: { value: Frozen<T> } | undefined;
  const listeners = new Listeners();
  let isCurrent: (() => Promise<boolean>) | undefined;

  /** `kubectl create configmap --from-file` puts a file that is not UTF-8, such as PowerShell's, in `binaryData`. */
  async function dataOf({ data, binaryData = {} }: ConfigMap, source: string): Promise<Record<string, string>> {
    const texts = { ...data };
    for (const each of key === undefined ? Object.keys(shapeOf(schema).definition.shape ?? {}) : [key]) {
      if (!Object.hasOwn(binaryData, each)) continue;
      const bytes = Buffer.from(binaryData[each]!, "base64");
      texts[each] = await readConfigText([bytes], `${source}, ${each}`);
    }
    return texts;
  }

  async function parse(source: string, object: ConfigMap | undefined): Promise<Frozen<T>> {
    const data = object && (await dataOf(object, source));
    const locate = (): string => source;
    const text = key === undefined ? undefined : data?.[key];
    if (!data && (loaded || startup !== "defaults")) throw new ConfigError(`${source} does not exist`);
    if (data && key !== undefined && text === undefined) throw new ConfigError(`${source} has no key ${key}`);
    // By a convention of Knative's, a key such as _example is a comment.
    const value = Object.fromEntries(Object.entries(data ?? {}).filter(([each]) => !each.startsWith("_")));
    const layer = text === undefined ? { path: [], value, locate } : parseConfigDocument(text, `${source}, ${key}`);
    return resolveConfig(schema, [layer]) as Frozen<T>;
  }

  async function run(context: RunContext): Promise<void> {
    const { cache, operator, signal, log, events, metrics, clock } = context;
    const namespace = resolveNamespace(declaration.namespace, operator);
    const source = `ConfigMap ${namespace}/${name}`;
    const labels = { namespace, name, key: key ?? "" };
    const inUse = metrics.gauge({
      name: "keelson_config_valid",
      help: "1 if the settings in use are those in the ConfigMap; 0 if it is invalid, missing or not being followed.",
      labelNames: ["namespace", "name", "key"],
    });
    inUse.set(labels, 0);
    let problem: string | undefined;

    /** Later edits wait for `onChange`, so that calls never overlap. */
    async function callOnChange(object: ConfigMap | undefined, value: Frozen<T>, previous?: Frozen<T>): Promise<void> {
      const cancel = clock.after(slowChange, () => {
        problem = `onChange has not returned after ${slowChange / 1000} s. Edits of ${source} wait until it does`;
        inUse.set(labels, 0);
        if (object) events.warning(object, "ConfigurationStalled", problem);
        if (previous === undefined) ready.close(problem);
        log.error({ problem }, "The configuration is not being followed");
      });
      try {
        await onChange?.(value, previous);
      } catch (error) {
        log.error({ err: error }, "onChange failed; the new configuration is in use");
        if (object) events.warning(object, "OnChangeFailed", "onChange failed. The operator's log has the error");
      } finally {
        cancel();
        if (problem) log.info({ source }, "onChange has returned");
        problem = undefined;
        inUse.set(labels, 1);
      }
    }

    async function load(object: ConfigMap | undefined): Promise<void> {
      let value: Frozen<T>;
      try {
        value = await parse(source, object);
      } catch (error) {
        if (!loaded && startup === "fail") throw error;
        const { message } = error as Error;
        if (message === problem) return;
        problem = message;
        inUse.set(labels, 0);
        if (object) events.warning(object, "InvalidConfiguration", message);
        if (!loaded) ready.close(message);
        return log.error(
          { problem },
          loaded ? "Keeping the last good configuration" : "Waiting for a good configuration",
        );
      }
      const previous = loaded;
      const changed = !previous || !isDeepStrictEqual(previous.value, value);
      if (changed || problem) log.info({ source }, "Loaded the configuration");
      problem = undefined;
      inUse.set(labels, 1);
      if (changed) {
        loaded = { value };
        listeners.emit();
        await callOnChange(object, value, previous?.value);
      }
      if (!signal.aborted) ready.open();
    }

    const informer = cache.watch(declaration);
    let seen: ConfigMap | undefined;
    isCurrent = async () => {
      const live = await context.client.get(ConfigMap, { namespace, name }, { metadataOnly: true });
      return live?.metadata.resourceVersion === seen?.metadata.resourceVersion;
    };
    let busy = false;
    const edits = new Notifier();
    context.expose({
      inspect: (subject) => (subject ? undefined : { source, loaded: !!loaded, problem }),
      busy: () => busy,
    });
    const onEdit = (): void => {
      busy = true;
      edits.notify();
    };
    informer.subscribe(onEdit);
    try {
      await informer.whenSynced(signal);
      onEdit();
      for (;;) {
        await edits.wait(signal);
        if (signal.aborted) break;
        const object = informer.get({ namespace, name });
        await load(object);
        seen = object;
        busy = edits.pending;
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      isCurrent = undefined;
      informer.release();
      inUse.remove(labels);
      ready.close("its store has stopped");
    }
  }

  const store: ConfigMapStore<T> = {
    name: title,
    leader: false,
    run,
    declare: () => ({ reads: [declaration] }),
    subscribe: (listener) => listeners.add(listener),
    isCurrent: async () => (await isCurrent?.()) === true,
    get ready() {
      return ready;
    },
    get current() {
      if (loaded) return loaded.value;
      throw new Error(`ConfigMap ${name} has not loaded yet. Add what reads it with { when: [store.ready] }.`);
    },
  };
  // Spreading or logging the store must not throw.
  Object.defineProperty(store, "current", { enumerable: false });
  const ready = gate(title, { reason: `ConfigMap ${name} has not been read yet`, keeper: store });
  return store;
}
