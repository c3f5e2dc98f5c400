// What a Kubebuilder operator has in a cluster, with no process behind it.
import { defineKind, ownerReference, z } from "keelson";
import type { Client } from "keelson/client";
import { Deployment, Lease, Namespace } from "keelson/kinds";
import { crdOf, install } from "keelson/manifests";

const Memcached = defineKind({
  group: "cache.example.com",
  version: "v1alpha1",
  kind: "Memcached",
  plural: "memcacheds",
  spec: z.object({ size: z.int() }),
  status: z.object({}),
});

/** Creates its CRD, its Deployment, its Lease, which stays held, and one object with a finalizer and a child. */
export async function leaveGoOperator(admin: Client) {
  const go = admin.with({ fieldManager: "manager" });
  const sessions = { namespace: "default", name: "sessions" };
  const lease = { namespace: "memcached-system", name: "86f835c3.example.com" };
  const running = (app: string, name: string, image: string) => ({
    replicas: 1,
    selector: { matchLabels: { app } },
    template: { metadata: { labels: { app } }, spec: { containers: [{ name, image }] } },
  });

  await install(admin, [crdOf(Memcached)]);
  await admin.create(Namespace, { metadata: { name: lease.namespace } });
  await admin.create(Deployment, {
    metadata: { ...lease, name: "memcached-controller-manager" },
    spec: running("manager", "manager", "controller:1.0.0"),
  });
  await go.create(Lease, { metadata: lease, spec: { holderIdentity: "go", leaseDurationSeconds: 3600 } });
  const finalizers = ["cache.example.com/finalizer"];
  const owner = await go.create(Memcached, { metadata: { ...sessions, finalizers }, spec: { size: 1 } });
  await go.create(Deployment, {
    metadata: { ...sessions, ownerReferences: [ownerReference(owner, { controller: true })] },
    spec: running("sessions", "memcached", "memcached:1.6"),
  });
  return { Memcached, sessions, lease };
}
