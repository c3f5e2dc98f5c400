import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { controllerOf, findCondition, type Kind, type ObjectOf } from "../../../packages/api/src/index.ts";
import { ConfigMap, Deployment, Namespace } from "../../../packages/api/src/kinds.ts";
import type { Client, WatchEvent } from "../../../packages/client/src/index.ts";
import { crdOf, install } from "../../../packages/manifests/src/index.ts";
import { Widget } from "../programs/widget.ts";
import { inParallel, tuned, type Bench, type Launcher } from "./bench.ts";
import type { Program } from "./program.ts";
import { until } from "./waiting.ts";

/** What a Widget can own. An operator is told which by `CHILD` in its environment. */
export type ChildKind = typeof ConfigMap | typeof Deployment;

/** Installs the Widget kind, and builds the operators that reconcile it. They take the same flags. */
export async function widgetOperators(
  bench: Bench,
): Promise<Record<"keelson" | "controller-runtime" | "controller-runtime-tuned", Launcher>> {
  const [keelson, go] = await Promise.all([keelsonWidgets(bench), bench.go("widgets")]);
  return {
    keelson,
    "controller-runtime": go,
    "controller-runtime-tuned": tuned(go, "--tuned"),
  };
}

/** The same for keelson alone, which needs no Go. */
export async function keelsonWidgets(bench: Bench): Promise<Launcher> {
  await install(await bench.client(), [crdOf(Widget)]);
  return bench.keelson("programs/widgets.ts");
}

/** The Widgets of one namespace, and their children. */
export class Widgets {
  readonly namespace = `widgets-${randomBytes(4).toString("hex")}`;
  /** The flag that confines an operator to them. */
  readonly flag = `--watch-namespace=${this.namespace}`;
  readonly count: number;
  readonly #client: Client;

  private constructor(client: Client, count: number) {
    this.#client = client;
    this.count = count;
  }

  /** Makes a namespace with room for `count` Widgets. */
  static async empty(bench: Bench, count: number): Promise<Widgets> {
    const widgets = new Widgets(await bench.client(), count);
    await widgets.#client.create(Namespace, { metadata: { name: widgets.namespace } });
    return widgets;
  }

  /** Makes a namespace of Widgets that no operator has seen. */
  static async fresh(bench: Bench, count: number): Promise<Widgets> {
    const widgets = await Widgets.empty(bench, count);
    await widgets.create();
    return widgets;
  }

  /** Makes a namespace of Widgets that have their children and their status. */
  static async converged(bench: Bench, count: number, launch: Launcher): Promise<Widgets> {
    const widgets = await Widgets.fresh(bench, count);
    const program = await launch({ args: [widgets.flag] });
    await atRest(program, count);
    await program.stop();
    await widgets.check();
    return widgets;
  }

  create(labelsOf: (index: number) => Record<string, string> = () => ({})): Promise<void> {
    return inParallel(this.count, (index) => {
      const metadata = { namespace: this.namespace, name: nameOf(index), labels: labelsOf(index) };
      return this.#client.create(Widget, { metadata, spec: { message: `This is widget number ${index}` } });
    });
  }

  async change(index: number, message: string): Promise<void> {
    const key = { namespace: this.namespace, name: nameOf(index) };
    await this.#client.patch(Widget, key, { merge: { spec: { message } } });
  }

  /** Starts a watch. `done` resolves, with `performance.now()`, at the first change from now on that `isLast` accepts. */
  async follow<K extends Kind>(kind: K, isLast: (object: ObjectOf<K>) => boolean): Promise<{ done: Promise<number> }> {
    const [client, { namespace }] = [this.#client, this];
    let resourceVersion = "";
    for await (const page of client.pages(kind, { namespace, pageSize: 1 })) {
      resourceVersion = page.resourceVersion;
      break;
    }
    const signal = AbortSignal.timeout(1_200_000);
    const open = (): Promise<AsyncIterable<WatchEvent<ObjectOf<K>>>> =>
      client.watch(kind, { namespace, resourceVersion, signal });
    let events = await open();
    const read = async (): Promise<number> => {
      for (; ; events = await open()) {
        for await (const event of events) {
          if (event.type === "BOOKMARK") resourceVersion = event.resourceVersion;
          else if (isLast(event.object)) return performance.now();
          else resourceVersion = event.object.metadata.resourceVersion;
        }
      }
    };
    const done = read();
    // Whoever fails before awaiting it has a better error to give.
    done.catch(() => {});
    return { done };
  }

  /** Starts a watch that ends once every Widget has become Ready. */
  followUntilReady(): Promise<{ done: Promise<number> }> {
    const ready = new Set<string>();
    return this.follow(Widget, (widget) => isReady(widget) && ready.add(widget.metadata.name).size === this.count);
  }

  /** Throws unless every Widget is Ready and controls a child with its message. */
  async check(kind: ChildKind = ConfigMap): Promise<void> {
    const { namespace, count } = this;
    const { items: widgets } = await this.#client.list(Widget, { namespace });
    const { items } = await this.#client.list(kind, { namespace });
    const children = new Map(items.map((child) => [controllerOf(child)?.uid, child]));
    const right = widgets.filter((widget) => {
      const child = children.get(widget.metadata.uid);
      return isReady(widget) && child !== undefined && messageOf(child) === widget.spec.message;
    });
    if (right.length !== count || items.length !== count) {
      throw new Error(`${right.length} of ${count} Widgets have converged, with ${items.length} ${kind.kind}s.`);
    }
  }
}

/** Waits until an operator has reconciled `atLeast` times and then done nothing for a while. Gives the count. */
export async function atRest(program: Program, atLeast: number): Promise<number> {
  let last = -1;
  await until(
    "an operator to come to rest",
    async () => {
      const { reconciles = 0, running } = await program.ask("state");
      const resting = reconciles >= atLeast && running === 0 && reconciles === last;
      last = reconciles;
      return resting;
    },
    300,
  );
  return last;
}

/** Waits until an operator holds the Lease. */
export function leads(program: Program): Promise<void> {
  return until("an operator to lead", async () => (await program.ask("state")).leading, 10);
}

/** Resolves as `outcome` does, but fails if the program exits first. */
export async function whileRunning<T>(program: Program, outcome: Promise<T>): Promise<T> {
  const settled = outcome.then(() => true);
  while (!(await Promise.race([settled, sleep(500)]))) program.usage();
  return outcome;
}

function messageOf(child: ConfigMap | Deployment): string | undefined {
  return ("spec" in child ? child.spec?.template.metadata?.annotations : child.data)?.message;
}

function nameOf(index: number): string {
  return `widget-${String(index).padStart(6, "0")}`;
}

function isReady({ metadata, status }: ObjectOf<typeof Widget>): boolean {
  const current = status?.observedGeneration === metadata.generation && status?.configMap === metadata.name;
  return current && findCondition(status.conditions, "Ready")?.status === "True";
}
