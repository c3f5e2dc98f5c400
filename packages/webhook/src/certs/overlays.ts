// An overlay, such as kustomize's `namePrefix` or `namespace`, moves the generated objects but not the names by which
// they and the operator refer to each other. No call would reach such a replica, so it must not be ready.
import { X509Certificate } from "node:crypto";
import { SelfSubjectReview } from "@keelson/api/kinds";
import type { KeyPair, OperatorInfo, RunContext } from "@keelson/manager";
import { covers } from "./pem.ts";

/** The problem, if the operator signs in as a ServiceAccount whose generated name has gained a prefix or suffix. */
export async function renamedByOverlay({ client, operator, signal }: RunContext): Promise<string | undefined> {
  const { status } = await client.create(SelfSubjectReview, {}, { signal });
  const account = /^system:serviceaccount:[^:]+:(.+)$/.exec(status?.userInfo?.username ?? "")?.[1];
  const name = operator.installName ?? operator.name;
  if (account === name || !account?.includes(name)) return undefined;
  return (
    `the ServiceAccount ${name} was renamed to ${account}, as by kustomize's namePrefix or nameSuffix, so the API ` +
    `server cannot call the webhooks. Take the renaming out, and use keelson manifests --name ${account}`
  );
}

/** The problem, if cert-manager issued `pair` for the operator's Service in another namespace. */
export function movedByOverlay(pair: KeyPair, { namespace }: OperatorInfo): string | undefined {
  const [, service, other] =
    /DNS:([^.,]+)\.([^.,]+)\.svc\b/.exec(new X509Certificate(pair.cert).subjectAltName ?? "") ?? [];
  if (!service || covers(pair, `${service}.${namespace}.svc`)) return undefined;
  return (
    `the certificate is for the namespace ${other}, but an overlay has moved the operator to ${namespace}. ` +
    `Use keelson manifests --namespace ${namespace}`
  );
}
