import { certificates, defineOperator, run, webhookServer } from "../../../packages/keelson/src/index.ts";
import { Pod } from "../../../packages/keelson/src/kinds.ts";

const injector = defineOperator({
  name: "injector",
  options: () => ({ leaderElect: false, healthProbeBindAddress: "0", explainPort: 0 }),
  setup(manager) {
    const hooks = webhookServer({ certs: certificates() }).mutate(Pod, ({ metadata, spec }) => {
      if (!spec?.containers || spec.containers.some(({ name }) => name === "proxy")) return;
      (metadata.labels ??= {})["example.com/injected"] = "true";
      spec.containers.push({
        name: "proxy",
        image: "registry.example.com/proxy:1.4.2",
        args: ["--listen", ":15001"],
        resources: { requests: { cpu: "10m" } },
        volumeMounts: [{ name: "proxy", mountPath: "/run/proxy" }],
      });
      (spec.volumes ??= []).push({ name: "proxy", emptyDir: {} });
    });
    manager.add(hooks);
  },
});

await run(injector);
