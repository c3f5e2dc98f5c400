// A CRD outlives the install that converts its objects, and may be shared with others.
import { dynamicKind } from "@keelson/api";
import type { DynamicKind, Scope as KindScope } from "@keelson/api";
import { CustomResourceDefinition, Secret, Service } from "@keelson/api/kinds";
import { isApiError } from "@keelson/client";
import { convertedByAnnotation } from "@keelson/manager";
import type { Manifest } from "@keelson/manifests";
import { nameLabel } from "./inventory.ts";
import type { Scope } from "./other-installs.ts";
import type { Target } from "./target.ts";

/** The annotation by which cert-manager knows whose authority to put in a `caBundle`. */
export const injectCa = "cert-manager.io/inject-ca-from";

/** A CRD's kind, in the version that needs no conversion. */
export function storedKind({ spec }: CustomResourceDefinition): DynamicKind {
  const served = spec.versions.filter(({ served }) => served);
  const { name } = served.find(({ storage }) => storage) ?? served[0] ?? spec.versions[0]!;
  return dynamicKind({ ...spec.names, apiVersion: `${spec.group}/${name}`, scope: spec.scope as KindScope });
}

/** Whether the API server calls this install to convert a CRD's objects. */
export function converts({ name, namespace, operator }: Scope, { metadata, spec }: CustomResourceDefinition): boolean {
  const config = spec.conversion?.webhook?.clientConfig;
  const converter = metadata.annotations?.[convertedByAnnotation] ?? operator ?? name;
  return config !== undefined && converter === name && (config.service?.namespace ?? namespace) === namespace;
}

/** `object`, which if it is a CRD that another install converts is left pointing at that one. */
export async function keepConverter(target: Target, object: Manifest, others: readonly Scope[]): Promise<Manifest> {
  const spec = object.spec as CustomResourceDefinition["spec"];
  if (object.kind !== CustomResourceDefinition.kind || !spec.conversion?.webhook) return object;
  const live = await target.client.get(CustomResourceDefinition, object.metadata);
  if (!live || !others.some((other) => converts(other, live))) return object;
  const { caBundle, ...clientConfig } = live.spec.conversion!.webhook!.clientConfig!;
  const theirs = [convertedByAnnotation, injectCa].map((key) => [key, live.metadata.annotations?.[key]] as const);
  const annotations = { ...object.metadata.annotations, ...Object.fromEntries(theirs) } as Record<string, string>;
  const conversion = { ...spec.conversion, webhook: { ...spec.conversion.webhook, clientConfig } };
  return { ...object, metadata: { ...object.metadata, annotations }, spec: { ...spec, conversion } };
}

/**
 * Lets a CRD do without the install that converts it, while that still runs. With no webhook, the API server would
 * mislabel and prune objects of any other version, so all are stored in one, and only that one stays served.
 */
export async function endConversion(target: Target, crd: CustomResourceDefinition): Promise<void> {
  const { client } = target;
  const { name } = crd.metadata;
  const stored = crd.spec.versions.find(({ storage }) => storage)!.name;
  if (crd.status?.storedVersions?.some((version) => version !== stored)) {
    const kind = storedKind(crd);
    try {
      for await (const { items } of client.pages(kind, { metadataOnly: true })) {
        for (const { metadata } of items) {
          await client.patch(kind, metadata, { merge: {} }).catch((error: unknown) => {
            if (!isApiError(error, "NotFound")) throw error;
          });
        }
      }
    } catch (cause) {
      throw new Error(
        `Some ${name} may not be stored in ${stored} yet, and only the operator can convert them: ` +
          `${(cause as Error).message}\nDeploy it again, and uninstall it while it runs.`,
        { cause },
      );
    }
    const merge = { status: { storedVersions: [stored] } };
    await client.patch(CustomResourceDefinition, { name }, { merge }, { subresource: "status" });
  }
  const merge = {
    metadata: { annotations: { [convertedByAnnotation]: null, [injectCa]: null } },
    spec: {
      conversion: { strategy: "None", webhook: null },
      versions: crd.spec.versions.map((each) => ({ ...each, served: each.storage })),
    },
  };
  await client.patch(CustomResourceDefinition, { name }, { merge });
  target.report({ ...crd, metadata: { name } }, `kept, and served only in ${stored} until the operator is back`);
}

/** Points a CRD at another install's Service. That install then sets the `caBundle`, or has cert-manager set it. */
export async function handOver(target: Target, crd: CustomResourceDefinition, heir: Heir): Promise<void> {
  const { name } = crd.metadata;
  const service = { name: heir.service, namespace: heir.namespace, path: "/convert", port: 443 };
  const annotations = {
    [convertedByAnnotation]: heir.name,
    [injectCa]: heir.certManager ? `${heir.namespace}/${heir.service}` : null,
  };
  const clientConfig = { service, url: null, caBundle: heir.caBundle };
  const merge = { metadata: { annotations }, spec: { conversion: { webhook: { clientConfig } } } };
  await target.client.patch(CustomResourceDefinition, { name }, { merge });
  target.report({ ...crd, metadata: { name } }, `kept, and converted by ${heir.name} from now on`);
}

/** An install that takes over a conversion. */
export interface Heir extends Scope {
  readonly service: string;
  readonly certManager: boolean;
  readonly caBundle: string | undefined;
}

/** `other` as an heir, if it has a Service for webhooks. */
export async function asHeir({ client }: Target, other: Scope): Promise<Heir | undefined> {
  const { name, namespace } = other;
  const { items } = await client.list(Service, { namespace, labelSelector: `${nameLabel}=${name}` });
  const service = items.find(({ spec }) => spec?.ports?.some((port) => port.name === "webhook"))?.metadata.name;
  if (service === undefined) return undefined;
  const issued = await client.get(Secret, { namespace, name: `${service}-tls` });
  const secret = issued ?? (await client.get(Secret, { namespace, name: `${name}-webhook-cert` }));
  return { ...other, service, certManager: issued !== undefined, caBundle: secret?.data?.["ca.crt"] };
}
