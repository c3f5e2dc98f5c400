// Installs an operator for one test, from the same manifests that users deploy, less the workload.
//
// - Webhook configurations are applied only as a replica starts, since until then they would refuse every write.
// - CRDs are shared with other tests, and stay. RBAC and webhook configurations go with the test.
import { deepEqual, dynamicKind, resourceName } from "@keelson/api";
import type { Kind, ObjectKey } from "@keelson/api";
import { Namespace, ServiceAccount } from "@keelson/api/kinds";
import type { CustomResourceDefinition } from "@keelson/api/kinds";
import type { Client } from "@keelson/client";
import { startServiceProxy } from "@keelson/controlplane";
import type { ServiceProxy, SharedControlPlane } from "@keelson/controlplane";
import type { Description } from "@keelson/manager";
import { install, manifestsOf } from "@keelson/manifests";
import type { Manifest } from "@keelson/manifests";
import { admissionCaughtUp, configurationKind } from "./admission.ts";
import { dropConversion, ensureCollected, ensureCrds, isCrd } from "./crds.ts";
import { ignoring, poll } from "../cluster/poll.ts";

/** What an installation is made with. */
export interface InstallTarget {
  readonly plane: SharedControlPlane;
  /** What this client creates is removed after the test. */
  readonly client: Client;
  /** What this one creates stays. */
  readonly admin: Client;
  readonly namespace: string;
  /** Sets this installation's cluster-scoped objects apart from those of others. */
  readonly suffix: string;
  readonly ownCertificates: boolean;
}

/** An operator's CRDs, RBAC and webhook configurations, as one test has them. */
export class Installation {
  /** Stands in for the Service in front of the replicas' webhooks. */
  service: ServiceProxy | undefined;
  readonly #target: InstallTarget;
  /** The test's own objects. Each takes the place of a generated one of its kind and name. */
  readonly #given: readonly Manifest[];
  #crds: readonly Manifest[] = [];
  #rbac: readonly Manifest[] = [];
  #configurations: readonly Manifest[] = [];
  #converted: readonly string[] = [];
  #suspended = false;

  constructor(target: InstallTarget, given: readonly Manifest[]) {
    this.#target = target;
    this.#given = given;
  }

  /** Installs all but the webhook configurations, which would refuse writes until the operator runs. */
  async prepare(description: Description): Promise<void> {
    const { admin, client, namespace, suffix } = this.#target;
    await Promise.all([this.#ensureNamespace(namespace), this.#openService(description)]);
    const generated = this.#generate(description);
    this.#crds = [...generated, ...this.#given].filter(isCrd);
    this.#converted = generated.filter((each) => isCrd(each) && converts(each)).map(({ metadata }) => metadata.name);
    await ensureCrds(admin, this.#crds);
    const rest = this.#given.filter((each) => !isCrd(each));
    // Namespaces first, since roles may be meant for them.
    await install(client, rest.filter(isNamespace), { fieldManager: `keelson-${suffix}` });
    await this.#grant(generated);
    await install(
      client,
      rest.filter((each) => !isNamespace(each)),
      { namespace, fieldManager: `keelson-${suffix}` },
    );
  }

  /** Has the garbage collector know the CRDs. */
  collectGarbage(): Promise<void> {
    const names = this.#crds.map(({ metadata }) => metadata.name);
    return ensureCollected(this.#target.plane, this.#target.admin, names);
  }

  /** Brings RBAC and webhook configurations in line with a replica that is about to start. */
  async syncWith(description: Description): Promise<void> {
    await this.#openService(description);
    const generated = this.#generate(description);
    await this.#grant(generated);
    const configurations = generated.filter(configurationKind);
    if (deepEqual(configurations, this.#configurations) && !this.#suspended) return;
    await this.#removeConfigurations();
    this.#configurations = configurations;
    const wanted = [...configurations, ...(this.#suspended ? this.#given.filter(configurationKind) : [])];
    this.#suspended = false;
    await Promise.all(wanted.map((each) => this.#target.admin.apply(configurationKind(each)!, each)));
    if (!this.#target.ownCertificates) await this.caughtUp();
  }

  /** Turns admission webhooks off until a replica starts. */
  async suspend(): Promise<void> {
    this.#suspended = true;
    await this.#removeConfigurations(this.#given.filter(configurationKind));
    await this.caughtUp();
  }

  /** Whether an object is one of those that give the operator its rights. */
  needs({ kind }: Kind, { namespace, name }: ObjectKey): boolean {
    return this.#rbac.some(({ kind: its, metadata }) =>
      kind === Namespace.kind
        ? metadata.namespace === name
        : its === kind && metadata.namespace === namespace && metadata.name === name,
    );
  }

  /** Whether one of its CRDs defines a kind. */
  defines(kind: Kind): boolean {
    return this.#crdOf(kind) !== undefined;
  }

  /** A kind in the version that can be read and written with no conversion webhook. */
  storageVersion(kind: Kind): Kind {
    const stored = this.#crdOf(kind)?.spec.versions.find(({ storage, served }) => storage && served);
    if (!stored || stored.name === kind.version) return kind;
    const { group, plural, scope } = kind;
    return dynamicKind({ apiVersion: `${group}/${stored.name}`, kind: kind.kind, plural, scope });
  }

  /** Resolves once the API server acts on the webhook configurations as they are now. */
  caughtUp(): Promise<void> {
    return admissionCaughtUp(this.#target.admin, [...this.#configurations, ...this.#given]);
  }

  /** Stops the API server from calling the operator. */
  async disconnect(): Promise<void> {
    const { admin } = this.#target;
    await Promise.all([this.suspend(), ...this.#converted.map((name) => dropConversion(admin, name))]);
  }

  async #removeConfigurations(others: readonly Manifest[] = []): Promise<void> {
    const { admin } = this.#target;
    const all = [...this.#configurations, ...others];
    await Promise.all(all.map((each) => admin.delete(configurationKind(each)!, each.metadata)));
  }

  #crdOf(kind: Kind): CustomResourceDefinition | undefined {
    const crd = this.#crds.find(({ metadata }) => metadata.name === resourceName(kind));
    return crd as unknown as CustomResourceDefinition | undefined;
  }

  async #openService({ webhooks, conversions }: Description): Promise<void> {
    if (webhooks.length + conversions.length > 0) this.service ??= await startServiceProxy({ backends: [] });
  }

  #generate(description: Description): Manifest[] {
    const { plane, suffix, ownCertificates } = this.#target;
    const webhookUrl = this.service && `https://127.0.0.1:${this.service.port}`;
    const replaced = ({ kind, metadata }: Manifest): boolean =>
      this.#given.some((each) => each.kind === kind && each.metadata?.name === metadata.name);
    const objects = manifestsOf(description, { workload: false, suffix, webhookUrl });
    const kept = objects.filter((each) => !isNamespace(each) && !replaced(each));
    if (ownCertificates) return kept;
    // The operator then leaves the configurations alone, so they can have any name.
    const caBundle = btoa(plane.ca);
    for (const object of kept as WithClientConfigs[]) {
      const all = [...(object.webhooks ?? []), object.spec?.conversion?.webhook];
      for (const webhook of all) if (webhook) webhook.clientConfig.caBundle = caBundle;
      if (object.webhooks) object.metadata.name += `-${suffix}`;
    }
    return kept;
  }

  async #grant(generated: readonly Manifest[]): Promise<void> {
    const { client } = this.#target;
    const rbac = generated.filter((each) => !isCrd(each) && !configurationKind(each));
    if (deepEqual(rbac, this.#rbac)) return;
    const namespaces = new Set(rbac.flatMap(({ metadata }) => metadata.namespace ?? []));
    namespaces.delete(this.#target.namespace);
    await Promise.all([...namespaces].map((name) => this.#ensureNamespace(name)));
    await install(client, rbac);
    this.#rbac = rbac;
  }

  async #ensureNamespace(name: string): Promise<void> {
    const { client } = this.#target;
    await poll(`namespace ${name} has finished terminating`, async () => {
      if (await ignoring(["AlreadyExists"], client.create(Namespace, { metadata: { name } }))) {
        // No Pod is admitted without this account, and its controller may be slow to make it.
        const account = { metadata: { namespace: name, name: "default" } };
        await ignoring(["AlreadyExists"], client.create(ServiceAccount, account));
        return true;
      }
      return (await client.get(Namespace, { name }))?.status?.phase === "Active";
    });
  }
}

interface WithClientConfigs {
  metadata: { name: string };
  webhooks?: { clientConfig: { caBundle?: string } }[];
  spec?: { conversion?: { webhook?: { clientConfig: { caBundle?: string } } } };
}

function converts(crd: Manifest): boolean {
  return (crd as WithClientConfigs).spec?.conversion?.webhook !== undefined;
}

function isNamespace({ kind }: Manifest): boolean {
  return kind === Namespace.kind;
}
