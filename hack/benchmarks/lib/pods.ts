import { createHash } from "node:crypto";
import { timestamp } from "../../../packages/api/src/index.ts";
import type { InputOf } from "../../../packages/api/src/index.ts";
import { Namespace, Pod, ServiceAccount } from "../../../packages/api/src/kinds.ts";
import type { Client } from "../../../packages/client/src/index.ts";
import { crdOf, install } from "../../../packages/manifests/src/index.ts";
import { Workload } from "../programs/workload.ts";
import { inParallel } from "./bench.ts";

const namespaces = 20;
const nodes = 250;
const creator = { fieldManager: "kube-controller-manager" };
const kubelet = { subresource: "status", fieldManager: "kubelet" } as const;

type PodInput = InputOf<typeof Pod>;
/** A Pod before it is stored. */
export type PodTemplate = PodInput & Required<Pick<PodInput, "metadata" | "spec">>;

/**
 * Creates running Pods from a number of templates, each written as the ReplicaSet controller and the kubelet would. A control
 * plane that has been loaded before is left as it is.
 */
export async function loadPods(client: Client, count: number, templates = 200): Promise<void> {
  if (await client.get(Namespace, { name: "team-0" })) return;
  await createNamespaces(client);
  await inParallel(count, async (index) => {
    const pod = await client.create(Pod, podOf(index, templates), creator);
    const patch = { merge: { status: statusOf(index, pod) } };
    await client.patch(Pod, pod.metadata, patch, kubelet);
  });
}

/** Creates custom objects that hold what those Pods do. */
export async function loadWorkloads(client: Client, count: number, templates = 200): Promise<void> {
  await install(client, [crdOf(Workload)]);
  await createNamespaces(client);
  await inParallel(count, async (index) => {
    const pod = podOf(index, templates);
    const { metadata } = await client.create(Workload, { metadata: pod.metadata, spec: { ...pod.spec } }, creator);
    // A custom kind's conditions need a reason and a message.
    const { conditions = [], ...rest } = statusOf(index, { metadata, spec: pod.spec });
    const explained = { status: "True", reason: "Ready", message: "" } as const;
    const status = {
      ...rest,
      conditions: conditions.map(({ type, lastTransitionTime = "" }) => ({ type, lastTransitionTime, ...explained })),
    };
    await client.patch(Workload, metadata, { merge: { status } }, kubelet);
  });
}

/** A Pod as a mutating webhook gets it from a ReplicaSet: defaulted, but with no name, identity, node or status yet. */
export async function podUnderAdmission(client: Client): Promise<PodTemplate> {
  await createNamespaces(client);
  const pod = podOf(0, 1);
  const unscheduled = { ...pod, spec: { ...pod.spec, nodeName: undefined } };
  const { metadata, ...rest } = await client.create(Pod, unscheduled, { ...creator, dryRun: true });
  const { name: _name, uid: _uid, generation: _generation, creationTimestamp: _created, ...known } = metadata;
  return { ...rest, metadata: known, status: {} };
}

/** Reports a Pod's containers as restarted, as the kubelet would. */
export async function restartContainers(client: Client, pod: Pod, restartCount: number): Promise<void> {
  const containerStatuses = pod.status?.containerStatuses?.map((status) => ({ ...status, restartCount }));
  await client.patch(Pod, pod.metadata, { merge: { status: { containerStatuses } } }, kubelet);
}

async function createNamespaces(client: Client): Promise<void> {
  await inParallel(namespaces, async (index) => {
    const namespace = `team-${index}`;
    await client.create(Namespace, { metadata: { name: namespace } });
    await client.create(ServiceAccount, { metadata: { namespace, name: "default" } });
  });
}

function hex(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

function podOf(index: number, templates: number): PodTemplate {
  const template = index % templates;
  const id = hex(`template ${template}`);
  const app = `service-${id.slice(0, 6)}`;
  const hash = id.slice(6, 16);
  const uid = id.slice(16, 48).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  const port = 8000 + (template % 50_000);
  const owner = { apiVersion: "apps/v1", kind: "ReplicaSet", name: `${app}-${hash}`, uid };
  return {
    metadata: {
      namespace: `team-${template % namespaces}`,
      generateName: `${owner.name}-`,
      labels: { "app.kubernetes.io/name": app, "pod-template-hash": hash },
      annotations: { "checksum/config": hex(app) },
      ownerReferences: [{ ...owner, controller: true, blockOwnerDeletion: true }],
    },
    spec: {
      nodeName: `ip-10-0-0-${nodeOf(index)}.node.example.com`,
      containers: [
        {
          name: app,
          image: `registry.example.com/${app}:1.${template}.0`,
          ports: [{ name: "http", containerPort: port }],
          env: Array.from({ length: 1 + (template % 4) }, (_, at) => ({
            name: `SETTING_${at}`,
            value: hex(`${app} ${at}`).slice(0, 20),
          })),
          resources: { requests: { cpu: `${50 + template}m`, memory: `${64 + template}Mi` } },
          readinessProbe: template % 2 === 0 ? { httpGet: { path: `/${app}/ready`, port } } : undefined,
        },
      ],
    },
  };
}

function nodeOf(index: number): number {
  return Number.parseInt(hex(`node ${index}`).slice(0, 6), 16) % nodes;
}

function statusOf(
  index: number,
  pod: Pick<Pod, "metadata"> & Pick<PodTemplate, "spec">,
): NonNullable<PodInput["status"]> {
  const at = (seconds: number): string => timestamp(Date.UTC(2026, 0) + (index * 97 + seconds) * 1000);
  const podIP = `10.${64 + (index >> 16)}.${(index >> 8) & 255}.${index & 255}`;
  const hostIP = `10.0.0.${nodeOf(index)}`;
  const times = { PodReadyToStartContainers: 2, Initialized: 0, Ready: 9, ContainersReady: 9, PodScheduled: 0 };
  return {
    phase: "Running",
    conditions: Object.entries(times).map(([type, after]) => ({ type, status: "True", lastTransitionTime: at(after) })),
    hostIP,
    hostIPs: [{ ip: hostIP }],
    podIP,
    podIPs: [{ ip: podIP }],
    startTime: at(0),
    containerStatuses: pod.spec.containers.map(({ name, image = "" }) => ({
      name,
      image,
      imageID: `${image.split(":")[0]}@sha256:${hex(image)}`,
      containerID: `containerd://${hex(pod.metadata.uid)}`,
      ready: true,
      started: true,
      restartCount: 0,
      state: { running: { startedAt: at(3) } },
    })),
  };
}
