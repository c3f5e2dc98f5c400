import {
  certificates,
  defineKind,
  defineOperator,
  run,
  webhookServer,
  z,
} from "../../../packages/keelson/src/index.ts";
import { Pod } from "../../../packages/keelson/src/kinds.ts";

const Note = defineKind({
  group: "bench.keelson.dev",
  version: "v1",
  kind: "Note",
  spec: z.object({ text: z.unknown() }),
  versions: { v2: { spec: z.object({ body: z.unknown() }) } },
});

await run(
  defineOperator({
    name: "bodies",
    options: () => ({ leaderElect: false, healthProbeBindAddress: "0", explainPort: 0 }),
    setup(manager) {
      const hooks = webhookServer({ certs: certificates() })
        .mutate(Pod, { timeout: "30s" }, async ({ metadata }) => {
          await new Promise((resolve) => setImmediate(resolve));
          (metadata.labels ??= {})["example.com/injected"] = "true";
        })
        .convert(Note, Note.versions.v2, {
          toHub: ({ spec }) => ({ spec: { text: spec.body } }),
          fromHub: ({ spec }) => ({ spec: { body: spec.text } }),
        });
      manager.add(hooks);
    },
  }),
);
