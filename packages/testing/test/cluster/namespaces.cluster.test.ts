import { expect, test } from "vitest";
import { ConfigMap, Namespace } from "@keelson/api/kinds";
import { connect } from "@keelson/client";
import { sharedControlPlane } from "@keelson/controlplane";
import { uniqueName } from "@keelson/controlplane/test/support";
import { removeNamespace } from "../../src/cluster/created-objects.ts";
import { onceAdmitted } from "../../src/cluster/namespaces.ts";

test("a create that is refused for a terminating namespace is repeated only once the name has a new one", async () => {
  await using client = await connect({ kubeconfig: (await sharedControlPlane()).kubeconfig });
  const name = uniqueName();
  const create = () => client.create(ConfigMap, { metadata: { namespace: name, generateName: "a" } });
  const metadata = { name, finalizers: ["example.com/held"] };
  const old = await client.create(Namespace, { metadata });
  await client.subresource(Namespace, { name }, "finalize", { update: { ...old, spec: { finalizers: [] } } });
  await client.delete(Namespace, { name });
  const refusal = await onceAdmitted(client, create).catch((error: unknown) => error);
  expect(refusal).toMatchObject({ reason: "Forbidden" });

  await removeNamespace(client, name, []);
  await client.create(Namespace, { metadata: { name } });
  let stale = 2;
  const made = await onceAdmitted(client, () => (stale-- > 0 ? Promise.reject(refusal) : create()));
  expect(made.metadata.namespace).toBe(name);
});
