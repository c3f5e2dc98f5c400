import { digest } from "keelson";
import type { InputOf } from "keelson";
import type { ConfigMap, Deployment, Service } from "keelson/kinds";
import type { Site } from "./site.ts";

function podLabels(site: Site): Record<string, string> {
  return { "demo.keelson.dev/site": site.metadata.name };
}

export function deploymentFor(site: Site, pages: ConfigMap): InputOf<typeof Deployment> {
  return {
    metadata: { name: site.metadata.name },
    spec: {
      replicas: site.spec.replicas,
      selector: { matchLabels: podLabels(site) },
      template: {
        // New pages change the digest, which rolls the Pods.
        metadata: { labels: podLabels(site), annotations: { "demo.keelson.dev/pages": digest(pages.data ?? {}) } },
        spec: {
          containers: [
            {
              name: "web",
              image: site.spec.image,
              ports: [{ name: "http", containerPort: 80 }],
              volumeMounts: [{ name: "pages", mountPath: "/usr/share/nginx/html", readOnly: true }],
            },
          ],
          volumes: [{ name: "pages", configMap: { name: pages.metadata.name } }],
        },
      },
    },
  };
}

export function serviceFor(site: Site): InputOf<typeof Service> {
  return {
    metadata: { name: site.metadata.name },
    spec: { selector: podLabels(site), ports: [{ name: "http", port: 80, targetPort: "http" }] },
  };
}
