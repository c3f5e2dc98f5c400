import { formatKey } from "@keelson/api";
import type { DynamicKind, UntypedInput, WebhookDeclaration } from "@keelson/api";
import { CustomResourceDefinition } from "@keelson/api/kinds";
import { isApiError } from "@keelson/client";
import type { Client } from "@keelson/client";
import { install, prepareCrd } from "@keelson/manifests";
import type { Crd, Manifest } from "@keelson/manifests";
import { holdsData, isCrd } from "../project/objects.ts";
import type { Cluster } from "./cluster.ts";
import { say } from "./progress.ts";

function idOf({ apiVersion = "", kind, metadata }: UntypedInput): string {
  return `${apiVersion.replace(/\/?v[^/]*$/, "")} ${kind} ${formatKey({ name: "", ...metadata })}`;
}

function isWebhookConfiguration({ kind }: Manifest): boolean {
  return kind.endsWith("WebhookConfiguration");
}

async function kindOf(client: Client, { apiVersion = "", kind = "" }: UntypedInput): Promise<DynamicKind | undefined> {
  return client.discover({ apiVersion, kind });
}

/** Whether the API server calls the operator, for admission or conversion, when an object of `kind` is written. */
export function callsOperator(manifests: readonly Manifest[], kind?: { group: string; plural: string }): boolean {
  const covers = (list: readonly string[], value: string): boolean =>
    list.some((each) => [value, "*", "*/*"].includes(each));
  return manifests.some((object) => {
    const spec = object.spec as { conversion?: { strategy?: string } } | undefined;
    if (spec?.conversion?.strategy === "Webhook")
      return !kind || object.metadata.name === `${kind.plural}.${kind.group}`;
    const rules = ((object.webhooks ?? []) as WebhookDeclaration[]).flatMap((hook) => hook.rules);
    return rules.some((rule) => !kind || (covers(rule.apiGroups, kind.group) && covers(rule.resources, kind.plural)));
  });
}

/** What `keelson dev` has put into a cluster. It applies only what has changed, so edits made with kubectl stay. */
export class Installation {
  readonly #cluster: Cluster;
  readonly #signal: AbortSignal;
  /** The JSON of each object as it was last applied. */
  readonly #applied = new Map<string, string>();
  /** The operator's objects that did not exist before, and that can go without loss. */
  readonly #removable = new Map<string, Manifest>();
  /** Their uids, so that an object that someone else has since made under that name is spared. */
  readonly #uids = new Map<string, string | undefined>();

  constructor(cluster: Cluster, signal: AbortSignal) {
    this.#cluster = cluster;
    this.#signal = signal;
  }

  /** Installs the operator's manifests and the user's objects. Gives those of the latter that need its webhooks. */
  async update(manifests: readonly Manifest[], extras: readonly UntypedInput[]): Promise<UntypedInput[]> {
    const { client } = this.#cluster;
    for (const crd of manifests.filter(isCrd)) {
      const before = this.#applied.get(idOf(crd));
      // Only an operator that is running can migrate.
      if (before === undefined) await this.#clearConversion(crd);
      else if (before !== JSON.stringify(crd)) await prepareCrd(client, crd, { signal: this.#signal, onWait: say });
    }
    await this.removeAllBut(manifests);
    for (const object of manifests) {
      if (holdsData(object) || this.#applied.has(idOf(object))) continue;
      const kind = await kindOf(client, object);
      if (kind && !(await client.get(kind, object.metadata))) this.#removable.set(idOf(object), object);
    }
    // Roles may be in namespaces that only the user's objects make, or that nothing makes. In a cluster that is
    // not our own, only the operator's namespace is made.
    const placed = manifests.filter(({ kind }) => this.#cluster.kubeconfig || kind === "ServiceAccount");
    const namespaces = new Set(placed.flatMap(({ metadata }) => metadata.namespace ?? []));
    const foundations = [
      ...[...namespaces].map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } })),
      ...manifests.filter(holdsData),
      ...extras.filter(holdsData),
    ];
    await this.apply([...new Map(foundations.map((object) => [idOf(object), object])).values()]);
    await this.apply(manifests.filter((object) => !holdsData(object) && !isWebhookConfiguration(object)));

    const [now, later]: UntypedInput[][] = [[], []];
    for (const object of extras.filter((each) => !holdsData(each))) {
      const kind = await kindOf(client, object);
      (kind && callsOperator(manifests, kind) ? later : now)!.push(object);
    }
    await this.apply([...now!, ...manifests.filter(isWebhookConfiguration)]);
    return later!;
  }

  /** Applies those of `objects` that are new or have changed. */
  async apply(objects: readonly UntypedInput[]): Promise<void> {
    const changed = objects.filter((object) => this.#applied.get(idOf(object)) !== JSON.stringify(object));
    const newCrd = changed.some(
      (object) => object.kind === "CustomResourceDefinition" && !this.#applied.has(idOf(object)),
    );
    await install(this.#cluster.client, changed, { signal: this.#signal });
    for (const object of changed) this.#applied.set(idOf(object), JSON.stringify(object));
    for (const object of changed.filter((each) => this.#removable.has(idOf(each)) && !this.#uids.has(idOf(each)))) {
      const kind = await kindOf(this.#cluster.client, object);
      const made = kind && (await this.#cluster.client.get(kind, { name: "", ...object.metadata }));
      this.#uids.set(idOf(object), made?.metadata.uid);
    }
    if (newCrd) this.#cluster.crdsAdded();
  }

  /**
   * Makes the kinds that the operator converts work without it, which must still be running. Only their storage versions
   * stay served, since any other would now lose fields.
   */
  async endConversions(): Promise<void> {
    for (const json of this.#applied.values()) {
      const crd = JSON.parse(json) as Crd;
      if (!isCrd(crd) || crd.spec.conversion?.strategy !== "Webhook") continue;
      const { name } = crd.metadata;
      const versions = crd.spec.versions.map((each) => ({ ...each, served: each.storage }));
      const alone = { ...crd, spec: { ...crd.spec, versions, conversion: undefined } };
      await prepareCrd(this.#cluster.client, alone, { timeout: "1m", onWait: say }).then(
        () =>
          say(`${name} is served only as ${versions.find(({ storage }) => storage)!.name} until the operator is back`),
        (error: Error) => say(`${name} still needs this machine to convert it. ${error.message}`),
      );
    }
  }

  /** The server refuses an apply that leaves a `caBundle` behind where a conversion was. */
  async #clearConversion({ metadata: { name }, spec }: Manifest): Promise<void> {
    const { client } = this.#cluster;
    if ((spec as Crd["spec"]).conversion?.strategy === "Webhook") return;
    const live = await client.get(CustomResourceDefinition, { name });
    if (live?.spec.conversion?.strategy !== "Webhook" || (live.status?.storedVersions?.length ?? 0) > 1) return;
    await client.patch(CustomResourceDefinition, { name }, { merge: { spec: { conversion: null } } });
  }

  /** Deletes the roles, webhook configurations and the like that were made for the operator, but for `kept`. */
  async removeAllBut(kept: readonly Manifest[]): Promise<void> {
    const { client } = this.#cluster;
    const ids = new Set(kept.map(idOf));
    for (const [id, object] of [...this.#removable].toReversed()) {
      if (ids.has(id)) continue;
      const kind = await kindOf(client, object);
      const preconditions = { uid: this.#uids.get(id) };
      try {
        if (kind) await client.delete(kind, object.metadata, { preconditions, timeout: "10s" });
      } catch (error) {
        if (!isApiError(error, "Conflict")) throw error;
      }
      this.#uids.delete(id);
      this.#removable.delete(id);
      this.#applied.delete(id);
    }
  }
}
