import { resourceName } from "@keelson/api";
import type { Declarations, Kind } from "@keelson/api";
import {
  CustomResourceDefinition,
  MutatingWebhookConfiguration,
  ValidatingWebhookConfiguration,
} from "@keelson/api/kinds";
import { unlessForbidden } from "@keelson/client";
import type { Client, JsonPatchOperation } from "@keelson/client";
import { convertedByAnnotation } from "@keelson/manager";
import type { OperatorInfo } from "@keelson/manager";

/** Webhook configurations or CRDs, of one kind, whose `caBundle`s we set. */
export interface InjectionTargetNames {
  readonly kind: Kind;
  readonly names: readonly string[];
}

/** One of them as it was read. */
export interface InjectionTarget {
  readonly kind: Kind;
  readonly name: string;
  /** Absent if it does not exist. */
  readonly resourceVersion: string | undefined;
  readonly clientConfigs: readonly { readonly pointer: string; readonly host: string; readonly caBundle: string }[];
}

/** An entry of a live webhook configuration. */
export interface ConfiguredWebhook {
  readonly type: "mutating" | "validating";
  readonly name: string;
  readonly path: string;
  /** When its configuration was last written. */
  readonly changedAt: number;
}

const configurationKinds: readonly Kind[] = [MutatingWebhookConfiguration, ValidatingWebhookConfiguration];

interface ClientConfig {
  readonly url?: string;
  readonly service?: { readonly name: string; readonly namespace: string; readonly path?: string };
  readonly caBundle?: string;
}

interface Injectable {
  readonly metadata: { readonly resourceVersion: string; readonly annotations?: Readonly<Record<string, string>> };
  readonly webhooks?: readonly {
    readonly name: string;
    readonly rules?: unknown[];
    readonly clientConfig: ClientConfig;
  }[];
  readonly spec?: { readonly conversion?: { readonly webhook?: { readonly clientConfig?: ClientConfig } } };
}

/** The objects that point the API server at some webhook servers. */
export function targetsOf(servers: readonly Declarations[]): InjectionTargetNames[] {
  const configurations = (type: string): string[] =>
    servers.flatMap(({ webhooks = [] }) =>
      webhooks.filter((each) => each.type === type).map((each) => each.configuration),
    );
  const crds = servers.flatMap(({ conversions = [] }) => conversions.map(({ kind }) => resourceName(kind)));
  const all: InjectionTargetNames[] = [
    { kind: MutatingWebhookConfiguration, names: configurations("mutating") },
    { kind: ValidatingWebhookConfiguration, names: configurations("validating") },
    { kind: CustomResourceDefinition, names: crds },
  ];
  return all.filter(({ names }) => names.length > 0).map(({ kind, names }) => ({ kind, names: [...new Set(names)] }));
}

/**
 * The configurations that a later release would add with its first mutating or first validating webhook. Their calls
 * reach this release's replicas during the rollout, and fail until they have a `caBundle`.
 */
export function awaitedBeside(targets: readonly InjectionTargetNames[]): InjectionTargetNames[] {
  const own = targets.filter(({ kind }) => configurationKinds.includes(kind));
  const missing = configurationKinds.filter((kind) => !own.some((each) => each.kind === kind));
  return own.flatMap(({ names }) => missing.map((kind) => ({ kind, names })));
}

/** The entries of those targets that are webhook configurations. */
export async function readWebhooks(
  client: Client,
  targets: readonly InjectionTargetNames[],
): Promise<ConfiguredWebhook[]> {
  const read = async (kind: Kind, name: string): Promise<ConfiguredWebhook[]> => {
    const object = await unlessForbidden(client.get(kind, { name }));
    if (!object) return [];
    const { creationTimestamp, managedFields = [] } = object.metadata;
    const times = [creationTimestamp, ...managedFields.map(({ time }) => time)];
    const changedAt = Math.max(...times.map((time) => Date.parse(time ?? "") || 0));
    const called = ((object as Injectable).webhooks ?? []).filter(({ rules }) => rules?.length);
    return called.map(({ name, clientConfig: { url, service } }) => ({
      type: kind === MutatingWebhookConfiguration ? "mutating" : "validating",
      name,
      path: url ? new URL(url).pathname : (service?.path ?? "/"),
      changedAt,
    }));
  };
  const configurations = targets.filter(({ kind }) => configurationKinds.includes(kind));
  return (await Promise.all(configurations.flatMap(({ kind, names }) => names.map((name) => read(kind, name))))).flat();
}

/** Reads them from the API server. A CRD that another install converts counts as having no `caBundle` to set. */
export function readTargets(
  client: Client,
  targets: readonly InjectionTargetNames[],
  operator: OperatorInfo,
): Promise<InjectionTarget[]> {
  const { installName = operator.name, namespace } = operator;
  const conversionOf = (crd: Injectable | undefined): ClientConfig | undefined => {
    const config = crd?.spec?.conversion?.webhook?.clientConfig;
    const converter = crd?.metadata.annotations?.[convertedByAnnotation] ?? operator.name;
    const pointsHere = config && hostOf(config) === `${installName}-webhook.${namespace}.svc`;
    return converter === installName || pointsHere ? config : undefined;
  };
  const read = async (kind: Kind, name: string): Promise<InjectionTarget> => {
    const object: Injectable | undefined = await client.get(kind, { name });
    const configs = [
      ...(object?.webhooks ?? []).map(({ clientConfig }, index) => [`/webhooks/${index}`, clientConfig] as const),
      ["/spec/conversion/webhook", conversionOf(object)] as const,
    ];
    const clientConfigs = configs.flatMap(([parent, config]) =>
      config
        ? [{ pointer: `${parent}/clientConfig/caBundle`, host: hostOf(config), caBundle: config.caBundle ?? "" }]
        : [],
    );
    return { kind, name, resourceVersion: object?.metadata.resourceVersion, clientConfigs };
  };
  return Promise.all(targets.flatMap(({ kind, names }) => names.map((name) => read(kind, name))));
}

/** Sets every `caBundle` of a target that differs, unless the target has changed since it was read. */
export async function injectCaBundle(client: Client, target: InjectionTarget, caBundle: string): Promise<boolean> {
  const json = target.clientConfigs
    .filter((clientConfig) => clientConfig.caBundle !== caBundle)
    .map(({ pointer }): JsonPatchOperation => ({ op: "add", path: pointer, value: caBundle }));
  if (json.length === 0) return false;
  // Unlike a failed `test`, a stale resourceVersion is answered with a conflict.
  json.push({ op: "replace", path: "/metadata/resourceVersion", value: target.resourceVersion });
  await client.patch(target.kind, { name: target.name }, { json });
  return true;
}

function hostOf({ service, url }: ClientConfig): string {
  if (service) return `${service.name}.${service.namespace}.svc`;
  return new URL(url!).hostname.replace(/^\[(.*)\]$/, "$1");
}
