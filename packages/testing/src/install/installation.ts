// Installs an operator for one test, from the same manifests that users deploy, less the workload.
//
// - Webhook configurations are applied only as a replica starts, since until then they would refuse every write.
// - CRDs are shared with other tests, and stay, unless an upgrade has changed them. RBAC and webhook configurations go with the test.
import { deepEqual, dynamicKind, resourceName } from "@keelson/api";
import type { Duration, Kind, ObjectKey } from "@keelson/api";
import { CustomResourceDefinition, Namespace, ServiceAccount } from "@keelson/api/kinds";
import type { ValidatingWebhook } from "@keelson/api/kinds";
import type { Client } from "@keelson/client";
import { startServiceProxy } from "@keelson/controlplane";
import type { ServiceProxy, SharedControlPlane } from "@keelson/controlplane";
import { migrationPending } from "@keelson/manager";
import type { Description } from "@keelson/manager";
import { capabilitiesOf, install, manifestsOf, prepareCrd } from "@keelson/manifests";
import type { Manifest } from "@keelson/manifests";
import { admissionCaughtUp, configurationKind } from "./admission.ts";
import { dropConversion, ensureCollected, ensureCrds, isCrd, removeCrd } from "./crds.ts";
import { onceAdmitted } from "../cluster/namespaces.ts";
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
  #capabilities = {};
  #suspended = false;
  #upgrading = false;
  /** The CRDs that an upgrade has changed. */
  readonly #upgraded = new Set<string>();
  /** Those of them whose migration has yet to be waited for. */
  readonly #migrating = new Set<string>();

  constructor(target: InstallTarget, given: readonly Manifest[]) {
    this.#target = target;
    this.#given = given;
  }

  /** Installs all but the webhook configurations, which would refuse writes until the operator runs. */
  async prepare(description: Description): Promise<void> {
    const { admin, client, namespace, suffix } = this.#target;
    this.#capabilities = await capabilitiesOf(admin);
    await Promise.all([this.#ensureNamespace(namespace), this.#openService(description)]);
    const generated = this.#generate(description);
    this.#takeCrds(generated);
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
    if (this.#upgrading || (deepEqual(configurations, this.#configurations) && !this.#suspended)) return;
    await this.#removeConfigurations();
    this.#configurations = configurations;
    const wanted = [...configurations, ...(this.#suspended ? this.#given.filter(configurationKind) : [])];
    this.#suspended = false;
    await Promise.all(wanted.map((each) => this.#target.admin.apply(configurationKind(each)!, each)));
    if (!this.#target.ownCertificates) await this.caughtUp();
  }

  /** Installs as much of another release as the replicas that are running can serve. */
  async beginUpgrade(description: Description, timeout: Duration | undefined): Promise<void> {
    const { admin } = this.#target;
    await this.#openService(description);
    const generated = this.#generate(description);
    const changed = generated.filter((crd) => isCrd(crd) && !this.#crds.some((each) => deepEqual(each, crd)));
    for (const crd of changed) {
      const before = this.#crds.find(({ metadata }) => metadata.name === crd.metadata.name);
      const moves = before !== undefined && !deepEqual(stagesOf(before), stagesOf(crd));
      if (moves && description.operator.watchNamespaces.length > 0) {
        throw new Error(
          `The upgrade changes the versions of ${crd.metadata.name}, which only an operator that watches every ` +
            "namespace can migrate. Start the test with clusterWide: true.",
        );
      }
      this.#upgraded.add(crd.metadata.name);
      if (moves) this.#migrating.add(crd.metadata.name);
    }
    const prepared = await Promise.all(changed.map((crd) => prepareCrd(admin, crd, { timeout })));
    await ensureCrds(admin, prepared);
    this.#takeCrds(generated);
    this.#upgrading = true;
    const wanted = generated.filter(configurationKind).flatMap((each) => webhooksOf(each).map(addressOf));
    await this.#replaceConfigurations(
      this.#configurations.map((each) => {
        return { ...each, webhooks: webhooksOf(each).filter((webhook) => wanted.includes(addressOf(webhook))) };
      }),
    );
  }

  /** Installs the rest of a release, once every replica runs it. */
  async finishUpgrade(description: Description): Promise<void> {
    this.#upgrading = false;
    await ensureCrds(this.#target.admin, this.#crds);
    await this.#replaceConfigurations(this.#generate(description).filter(configurationKind));
  }

  /** Resolves once the operator has migrated each kind whose versions an upgrade has changed. */
  async migrated(timeout: Duration | undefined): Promise<void> {
    for (const name of this.#migrating) {
      let reason: string | undefined;
      const done = async (): Promise<boolean> => {
        const crd = await this.#target.admin.get(CustomResourceDefinition, { name });
        reason = crd && crd.spec.versions.length > 1 ? migrationPending(crd) : undefined;
        return reason === undefined;
      };
      await poll(`the CRD ${name} is migrated`, done, { timeout }).catch((cause: Error) => {
        throw new Error(`${cause.message}: ${reason}`, { cause });
      });
    }
    this.#migrating.clear();
  }

  /** Deletes the CRDs that an upgrade has changed, over which the next test could not install its own. */
  async removeUpgraded(): Promise<void> {
    await Promise.all([...this.#upgraded].map((name) => removeCrd(this.#target.admin, name)));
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

  /** Whether one of its CRDs has this name. */
  hasCrd(name: string | undefined): boolean {
    return this.#crds.some(({ metadata }) => metadata.name === name);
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

  /** Changes them in place, so that a webhook that both have is called at every moment. */
  async #replaceConfigurations(configurations: readonly Manifest[]): Promise<void> {
    const { admin } = this.#target;
    const before = this.#configurations;
    if (deepEqual(before, configurations)) return;
    this.#configurations = configurations;
    await Promise.all(configurations.map((each) => admin.apply(configurationKind(each)!, each)));
    for (const old of before) {
      const stays = configurations.some(
        ({ kind, metadata }) => kind === old.kind && metadata.name === old.metadata.name,
      );
      if (!stays) await admin.delete(configurationKind(old)!, old.metadata);
    }
    await admissionCaughtUp(admin, [...before, ...configurations]);
  }

  #takeCrds(generated: readonly Manifest[]): void {
    this.#crds = [...generated, ...this.#given].filter(isCrd);
    this.#converted = generated
      .filter((each) => isCrd(each) && hasConversionWebhook(each))
      .map(({ metadata }) => metadata.name);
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
    const objects = manifestsOf(description, { ...this.#capabilities, workload: false, suffix, webhookUrl });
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
        await ignoring(
          ["AlreadyExists"],
          onceAdmitted(client, () => client.create(ServiceAccount, account)),
        );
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

function hasConversionWebhook(crd: Manifest): boolean {
  return (crd as WithClientConfigs).spec?.conversion?.webhook !== undefined;
}

function stagesOf(crd: Manifest): unknown {
  return (crd as unknown as CustomResourceDefinition).spec.versions.map(({ name, served, storage }) => [
    name,
    served,
    storage,
  ]);
}

function webhooksOf(configuration: Manifest): ValidatingWebhook[] {
  return (configuration.webhooks ?? []) as ValidatingWebhook[];
}

function addressOf({ clientConfig }: ValidatingWebhook): string | undefined {
  return clientConfig.url;
}

function isNamespace({ kind }: Manifest): boolean {
  return kind === Namespace.kind;
}
