// Clients that read, update and apply Widgets in each version, and know what every field should hold.
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { isApiError } from "keelson/client";
import type { Client } from "keelson/client";
import { until } from "../../packages/controlplane/test/support.ts";
import type { Random } from "../../packages/controlplane/test/support.ts";
import { widgets } from "../fixtures/widgets/releases.ts";

interface Expected {
  tag: string;
  size: number;
  note: string;
  legacy?: string;
  tier?: string;
  protocol?: string;
}

const workers = 2;

export class Clients {
  readonly kinds: ReturnType<typeof widgets>;
  readonly failures: string[] = [];
  requests = 0;
  versions: readonly string[] = ["v1"];
  readonly #client: Client;
  readonly #namespace: string;
  readonly #random: Random;
  readonly #expected: Expected[] = [];
  readonly #underWay = new Set<Promise<void>>();

  constructor(client: Client, group: string, namespace: string, random: Random) {
    this.kinds = widgets(group);
    this.#client = client;
    this.#namespace = namespace;
    this.#random = random;
  }

  async populate(count: number): Promise<void> {
    for (let at = 0; at < count; at++) {
      const { tag, size, note, legacy } = (this.#expected[at] = {
        tag: "0",
        size: 1,
        note: `n${at}`,
        legacy: `l${at}`,
      });
      const spec = { image: { repo: "nginx", tag }, size, note, legacy, ports: [{ name: "web", port: 80 }] };
      await this.#client.apply(this.kinds.v1, { metadata: this.#key(at), spec }, { fieldManager: "maker" });
    }
  }

  /** Each worker has objects of its own, so that it knows their state. The last object is left alone. */
  start(): AsyncDisposable {
    let stopped = false;
    const loops = Array.from({ length: workers }, async (_, worker) => {
      for (; !stopped; await sleep(60)) {
        if (this.versions.length === 0) continue;
        const most = this.#random.next() < 0.5 ? 4 : Math.floor((this.#expected.length - 1) / workers) - 1;
        const at = this.#random.int(0, most) * workers + worker;
        const version = this.#random.pick(this.versions);
        const request = this.#act(at, version).catch(
          (error: Error) => void this.failures.push(`w${at} as ${version}: ${error.message}`),
        );
        this.#underWay.add(request);
        await request;
        this.#underWay.delete(request);
        this.requests++;
      }
    });
    return {
      async [Symbol.asyncDispose]() {
        stopped = true;
        await Promise.all(loops);
      },
    };
  }

  /** Resolves once no request in another version is under way. */
  async use(versions: readonly string[]): Promise<void> {
    this.versions = versions;
    await Promise.all(this.#underWay);
  }

  async keepGoing(requests: number): Promise<void> {
    const target = this.requests + requests;
    await until(() => this.requests >= target);
  }

  /** The objects that are not as they should be, seen as v2. */
  async differences(): Promise<string[]> {
    const { items } = await this.#client.list(this.kinds.v2, { namespace: this.#namespace });
    const specs = new Map(items.map(({ metadata, spec }) => [metadata.name, spec]));
    return this.#expected.flatMap((_, at) => this.#difference(at, "v2", specs.get(`w${at}`)) ?? []);
  }

  async #act(at: number, version: string): Promise<void> {
    const kind = this.kinds[version as "v1"];
    const [key, expected] = [this.#key(at), this.#expected[at]!];
    const value = String(this.#random.int(1, 1e6));
    const action = this.#random.pick(["read", "update", "apply"]);
    let object;
    if (action === "read") {
      object = await this.#client.get(kind, key);
    } else if (action === "apply") {
      const spec =
        version === "v1"
          ? { image: { repo: "nginx", tag: value }, legacy: value }
          : { image: `nginx:${value}`, tier: value, ports: [{ name: "web", protocol: value }] };
      object = await this.#client.apply(
        kind,
        { metadata: key, spec: spec as never },
        { fieldManager: `client-${version}` },
      );
      Object.assign(expected, { tag: value }, version === "v1" ? { legacy: value } : { tier: value, protocol: value });
    } else {
      // The operator's write of the status may come between, as for any client.
      while (!object) {
        const live = (await this.#client.get(kind, key))!;
        const spec = { ...live.spec, [version === "v1" ? "size" : "replicas"]: Number(value) };
        object = await this.#client
          .update(kind, { ...live, spec }, { fieldManager: "editor" })
          .catch((error: unknown) => {
            if (!isApiError(error, "Conflict")) throw error;
          });
      }
      expected.size = Number(value);
    }
    const difference = this.#difference(at, version, object?.spec);
    if (difference) throw new Error(`after ${action}, ${difference}`);
  }

  #difference(at: number, version: string, spec: unknown): string | undefined {
    const { tag, size, note, legacy, tier, protocol } = this.#expected[at]!;
    const web = { name: "web", port: 80 };
    const wanted = JSON.stringify(
      version === "v1"
        ? { image: { repo: "nginx", tag }, size, note, legacy, ports: [web] }
        : { image: `nginx:${tag}`, replicas: size, comment: note, tier, zone: "any", ports: [{ ...web, protocol }] },
    );
    return isDeepStrictEqual(spec, JSON.parse(wanted))
      ? undefined
      : `w${at} has ${JSON.stringify(spec)}, not ${wanted}`;
  }

  #key(at: number) {
    return { namespace: this.#namespace, name: `w${at}` };
  }
}
