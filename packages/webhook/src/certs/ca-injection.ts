import { resourceName } from "@keelson/api";
import type { Declarations, Kind } from "@keelson/api";
import {
  CustomResourceDefinition,
  MutatingWebhookConfiguration,
  ValidatingWebhookConfiguration,
} from "@keelson/api/kinds";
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

interface ClientConfig {
  readonly url?: string;
  readonly service?: { readonly name: string; readonly namespace: string };
  readonly caBundle?: string;
}

interface Injectable {
  readonly metadata: { readonly resourceVersion: string; readonly annotations?: Readonly<Record<string, string>> };
  readonly webhooks?: readonly { readonly clientConfig: ClientConfig }[];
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
