import { join } from "node:path";
import { certificates, crdsServed, defineOperator, z } from "keelson";
import { readManifests } from "keelson/client";
import { sspController } from "./controller.ts";
import { ssps } from "./declarations.ts";
import { SSP, Template } from "./kinds.ts";
import { metricsService, metricsServiceController } from "./metrics-service.ts";
import { operands } from "./operands/index.ts";
import { bundleVersion } from "./operands/templates.ts";
import { afterLookingAround, restartWhenChanged } from "./start-up.ts";
import { sspWebhooks } from "./webhooks.ts";

export default defineOperator({
  name: "ssp-operator",
  installs: [SSP],
  config: z.object({
    version: z.string().default("devel").meta({ env: "OPERATOR_VERSION" }),
    validatorImage: z
      .string()
      .default("quay.io/kubevirt/kubevirt-template-validator:latest")
      .meta({ env: "VALIDATOR_IMAGE" }),
    webhooks: z.boolean().default(true).meta({ env: "ENABLE_WEBHOOKS" }),
    bundleDir: z.string().default(join(import.meta.dirname, "../bundle")),
  }),
  options: () => ({ metricsBindAddress: ":8443", lease: { name: "734f7229.kubevirt.io" } }),
  async setup(manager, config) {
    const templates = await readManifests(join(config.bundleDir, `common-templates-${bundleVersion}.yaml`), Template);
    const crds = crdsServed(operands.flatMap(({ requires = [] }) => requires));

    manager.add(restartWhenChanged(crds));
    manager.permit(ssps, metricsService);
    manager.add(
      afterLookingAround(({ topology, deployment }) => [
        metricsServiceController(deployment),
        sspController({ ...config, templates, topology, crds, metrics: manager.metrics }),
      ]),
    );
    if (config.webhooks) manager.add(sspWebhooks(certificates()));
  },
});
