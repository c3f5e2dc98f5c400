import { deny, formatKey, isApiError, webhookServer } from "keelson";
import type { Runnable } from "keelson";
import { Deployment, Namespace } from "keelson/kinds";
import type { Certificates } from "keelson/webhook";
import { SSP } from "./kinds.ts";
import { validatorSpec } from "./operands/validator.ts";

export function sspWebhooks(certs: Certificates): Runnable {
  return (
    webhookServer({ certs })
      // A cache could miss a namespace or an SSP that was made a moment ago.
      .reads(Namespace, { cache: "none" })
      .permit({ kind: SSP, verbs: ["list"] })
      .tries(Deployment)
      .validate(SSP, async (ssp, ctx) => {
        if (ctx.operation === "CREATE") {
          const [other] = (await ctx.client.list(SSP)).items;
          if (other) return deny(`A cluster can have only one SSP, and ${formatKey(other.metadata)} exists`);
          const { namespace } = ssp.spec.commonTemplates;
          if (!(await ctx.get(Namespace, namespace)))
            return deny("spec.commonTemplates.namespace", `${namespace} does not exist`);
        }
        if (!ssp.spec.templateValidator?.placement) return;
        try {
          const metadata = { namespace: ctx.namespace, generateName: "ssp-placement-check-" };
          await ctx.try.create(Deployment, { metadata, spec: validatorSpec(ssp, "placeholder", 0) });
        } catch (error) {
          if (!isApiError(error, "Invalid")) throw error;
          return deny("spec.templateValidator.placement", error.message);
        }
      })
  );
}
