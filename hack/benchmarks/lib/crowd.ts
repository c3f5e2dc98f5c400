import { randomBytes } from "node:crypto";
import { ConfigMap, Namespace, Pod, Secret } from "../../../packages/api/src/kinds.ts";
import type { Client } from "../../../packages/client/src/index.ts";
import { inParallel } from "./bench.ts";

const namespace = "others";

/** A third of the bytes go into each of these. `kubectl apply` repeats an object in an annotation of its own. */
const shapes = [
  { name: "small", bytes: 10_000, applied: false },
  { name: "applied", bytes: 100_000, applied: true },
  { name: "large", bytes: 1_000_000, applied: false },
];

/** Creates other people's Secrets with this many bytes of data in all, and as much in ConfigMaps. No two are alike. */
export async function loadSecretsAndConfigMaps(client: Client, bytes: number): Promise<void> {
  await client.create(Namespace, { metadata: { name: namespace } });
  for (const [order, shape] of shapes.entries()) {
    await inParallel(Math.ceil(bytes / shapes.length / shape.bytes), async (index) => {
      const name = `${order}-${shape.name}-${index}`;
      const metadataOf = (data: object): { namespace: string; name: string; annotations?: Record<string, string> } => {
        const annotations = { "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify({ data }) };
        return { namespace, name, ...(shape.applied && { annotations }) };
      };
      const secret = { value: randomBytes(shape.bytes).toString("base64") };
      const text = { value: randomBytes(shape.bytes / 2).toString("hex") };
      await client.create(Secret, { metadata: metadataOf(secret), data: secret });
      await client.create(ConfigMap, { metadata: metadataOf(text), data: text });
    });
  }
}

/** Changes one in ten of those Secrets and ConfigMaps that are 100 KB or larger. */
export async function changeSecretsAndConfigMaps(client: Client, bytes: number): Promise<void> {
  const merge = { metadata: { labels: { changed: randomBytes(4).toString("hex") } } };
  for (const [order, shape] of [...shapes.entries()].slice(1)) {
    for (let index = 0; index < bytes / shapes.length / shape.bytes; index += 10) {
      const key = { namespace, name: `${order}-${shape.name}-${index}` };
      for (const kind of [Secret, ConfigMap]) await client.patch(kind, key, { merge });
    }
  }
}

/** Changes up to 500 of the Pods that `loadPods` made. */
export async function changePods(client: Client): Promise<void> {
  const merge = { metadata: { labels: { changed: randomBytes(4).toString("hex") } } };
  for await (const { items } of client.pages(Pod, { namespace: "team-0", metadataOnly: true })) {
    return inParallel(items.length, (index) => client.patch(Pod, items[index]!.metadata, { merge }));
  }
}
