import type { InputOf } from "../../../packages/keelson/src/index.ts";
import type { Deployment } from "../../../packages/keelson/src/kinds.ts";

/** A Widget's Deployment, as go/widgets/children.go has it. */
export function deploymentOf(name: string, annotations: Record<string, string>): InputOf<typeof Deployment> {
  const labels = { "app.kubernetes.io/name": "widget", "app.kubernetes.io/instance": name };
  const timing = { timeoutSeconds: 2, periodSeconds: 5, successThreshold: 1, failureThreshold: 3 };
  const web = {
    name: "web",
    image: "registry.example.com/widget:1.4.2",
    args: ["--listen=:8080", `--name=${name}`],
    ports: [{ name: "http", containerPort: 8080 }],
    env: [
      { name: "WIDGET", value: name },
      { name: "LOG_LEVEL", value: "info" },
    ],
    resources: { requests: { cpu: "100m", memory: "64Mi" }, limits: { memory: "128Mi" } },
    readinessProbe: { httpGet: { path: "/readyz", port: "http" }, ...timing },
    livenessProbe: { httpGet: { path: "/healthz", port: "http" }, ...timing },
    volumeMounts: [{ name: "scratch", mountPath: "/tmp" }],
  };
  const spec = {
    securityContext: { runAsNonRoot: true },
    containers: [web],
    volumes: [{ name: "scratch", emptyDir: {} }],
  };
  return {
    metadata: { name },
    spec: { replicas: 2, selector: { matchLabels: labels }, template: { metadata: { labels, annotations }, spec } },
  };
}
