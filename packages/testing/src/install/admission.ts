import { randomUUID } from "node:crypto";
import type { Kind } from "@keelson/api";
import { ConfigMap, MutatingWebhookConfiguration, ValidatingWebhookConfiguration } from "@keelson/api/kinds";
import type { Client } from "@keelson/client";
import type { Manifest } from "@keelson/manifests";
import { poll } from "../cluster/poll.ts";

const kinds = [MutatingWebhookConfiguration, ValidatingWebhookConfiguration] as const;

/** The kind of a manifest that is a webhook configuration. */
export function configurationKind(object: Manifest): Kind | undefined {
  return kinds.find(({ kind }) => kind === object.kind);
}

/**
 * Resolves once the API server acts on every change so far to configurations of these kinds. It learns of them in
 * order, so that is when a newer one takes effect: one that refuses only a marked dry run, as its Service is missing.
 */
export async function admissionCaughtUp(client: Client, configurations: readonly Manifest[]): Promise<void> {
  const catchUp = async (kind: (typeof kinds)[number]): Promise<void> => {
    const name = `keelson-marker-${randomUUID()}`;
    const labels = { "testing.keelson.dev/marker": name };
    const webhook = {
      name: `${name}.testing.keelson.dev`,
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      clientConfig: { service: { namespace: "default", name } },
      objectSelector: { matchLabels: labels },
      rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"], operations: ["CREATE"] }],
    } as const;
    await client.create(kind, { metadata: { name }, webhooks: [webhook] });
    try {
      await poll(`the API server acts on each ${kind.kind}`, () =>
        client.create(ConfigMap, { metadata: { namespace: "default", name, labels } }, { dryRun: true }).then(
          () => false,
          (error: Error) => error.message.includes(webhook.name),
        ),
      );
    } finally {
      await client.delete(kind, { name });
    }
  };
  await Promise.all(kinds.filter(({ kind }) => configurations.some((each) => each.kind === kind)).map(catchUp));
}
