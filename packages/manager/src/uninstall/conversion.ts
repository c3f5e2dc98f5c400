// A CRD outlives the install that converts its objects. Before that install goes, and while it still runs, the CRD is
// pointed at another install, or made to do without a conversion.
import { dynamicKind } from "@keelson/api";
import type { DynamicKind, Scope } from "@keelson/api";
import { CustomResourceDefinition, Deployment, Secret, Service } from "@keelson/api/kinds";
import { isApiError, retryOnConflict, unlessForbidden } from "@keelson/client";
import type { Client } from "@keelson/client";
import {
  convertedByAnnotation,
  injectCaAnnotation,
  issuedCertificatePath,
  operatorAnnotation,
} from "../config/install.ts";

/** One install of an operator. */
export interface Install {
  readonly name: string;
  readonly namespace: string;
  /** The operator's own name, if that is known. */
  readonly operator?: string;
}

/** An install that takes over a conversion. */
interface Heir extends Install {
  readonly service: string;
  readonly certManager: boolean;
}

const nameLabel = "app.kubernetes.io/name";
const fieldManager = "keelson-uninstall";

/** A CRD's kind, in the version that needs no conversion. */
export function storedKind({ spec }: CustomResourceDefinition): DynamicKind {
  const served = spec.versions.filter(({ served }) => served);
  const { name } = served.find(({ storage }) => storage) ?? served[0] ?? spec.versions[0]!;
  return dynamicKind({ ...spec.names, apiVersion: `${spec.group}/${name}`, scope: spec.scope as Scope });
}

/** Whether the API server calls this install to convert a CRD's objects. */
export function converts({ name, namespace, operator }: Install, crd: CustomResourceDefinition): boolean {
  const config = crd.spec.conversion?.webhook?.clientConfig;
  const converter = crd.metadata.annotations?.[convertedByAnnotation] ?? operator ?? name;
  return config !== undefined && converter === name && (config.service?.namespace ?? namespace) === namespace;
}

/** Makes a CRD do without an install. Gives what became of it, such as `kept`. */
export async function leaveCrd(given: Client, own: Install, crd: CustomResourceDefinition): Promise<string> {
  if (!converts(own, crd)) return "kept";
  const client = given.with({ fieldManager });
  const heir = await heirOf(client, own);
  const outcome = heir ? await handOver(client, crd, heir) : await endConversion(client, crd);
  await disown(client, crd.metadata.name);
  return outcome;
}

/** Another install of the operator that has a Service for webhooks. */
async function heirOf(client: Client, own: Install): Promise<Heir | undefined> {
  const labelSelector = "app.kubernetes.io/component=operator";
  const deployments = await unlessForbidden(client.list(Deployment, { labelSelector }));
  for (const { metadata, spec } of deployments?.items ?? []) {
    const { namespace, labels: { [nameLabel]: name = "" } = {} } = metadata;
    const operator = spec?.template.metadata?.annotations?.[operatorAnnotation] ?? name;
    if (operator !== own.operator || (name === own.name && namespace === own.namespace)) continue;
    const { items } = await client.list(Service, { namespace, labelSelector: `${nameLabel}=${name}` });
    const service = items.find(({ spec }) => spec?.ports?.some((port) => port.name === "webhook"))?.metadata.name;
    const args = spec?.template.spec?.containers?.flatMap(({ args = [] }) => args) ?? [];
    const certManager = args.includes(`--webhook-cert-path=${issuedCertificatePath}`);
    if (service !== undefined) return { name, namespace, service, certManager };
  }
  return undefined;
}

/** Where the heir's Secret may not be read, the heir sets the `caBundle` a moment later, or has cert-manager set it. */
async function handOver(client: Client, crd: CustomResourceDefinition, heir: Heir): Promise<string> {
  const { name, namespace, certManager } = heir;
  const key = { namespace, name: certManager ? `${heir.service}-tls` : `${name}-webhook-cert` };
  const caBundle = (await unlessForbidden(client.get(Secret, key)))?.data?.["ca.crt"];
  const annotations = {
    [convertedByAnnotation]: name,
    [injectCaAnnotation]: certManager ? `${namespace}/${heir.service}` : null,
  };
  const clientConfig = { service: { name: heir.service, namespace, path: "/convert", port: 443 }, url: null, caBundle };
  const merge = { metadata: { annotations }, spec: { conversion: { webhook: { clientConfig } } } };
  await client.patch(CustomResourceDefinition, { name: crd.metadata.name }, { merge });
  return `kept, and converted by ${name} from now on`;
}

/**
 * With no webhook, the API server would mislabel and prune objects of any other version, so all are stored in one, and
 * only that one stays served.
 */
async function endConversion(client: Client, crd: CustomResourceDefinition): Promise<string> {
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
    metadata: { annotations: { [convertedByAnnotation]: null, [injectCaAnnotation]: null } },
    spec: {
      conversion: { strategy: "None", webhook: null },
      versions: crd.spec.versions.map((each) => ({ ...each, served: each.storage })),
    },
  };
  await client.patch(CustomResourceDefinition, { name }, { merge });
  return `kept, and served only in ${stored} until the operator is back`;
}

/** Gives up the fields that were patched, so that the next install's server-side apply meets no conflict. */
function disown(client: Client, name: string): Promise<void> {
  return retryOnConflict(async () => {
    const { resourceVersion, managedFields = [] } = (await client.get(CustomResourceDefinition, { name }))!.metadata;
    const others = managedFields.filter(({ manager }) => manager !== fieldManager);
    if (others.length === managedFields.length) return;
    const merge = { metadata: { resourceVersion, managedFields: others } };
    await client.patch(CustomResourceDefinition, { name }, { merge });
  });
}
