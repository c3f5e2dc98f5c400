import {
  ClusterRole,
  ClusterRoleBinding,
  Deployment,
  Service,
  ServiceAccount,
  ValidatingWebhookConfiguration,
} from "keelson/kinds";
import type { DeploymentSpec, ValidatingWebhook } from "keelson/kinds";
import { roles } from "../declarations.ts";
import type { SSP } from "../kinds.ts";
import { adopt } from "./operand.ts";
import type { Operand } from "./operand.ts";
import { grantToAccount, view } from "./rbac.ts";

const name = "virt-template-validator";
const account = "template-validator";
const selector = { "kubevirt.io": name };

const rules = [
  { apiGroups: ["template.openshift.io"], resources: ["templates"], verbs: view },
  { apiGroups: ["kubevirt.io"], resources: ["virtualmachines"], verbs: view },
];

export const templateValidator: Operand = {
  name: "template-validator",
  component: "templating",
  async install({ ssp, ctx, settings, labelled }) {
    const { namespace } = ssp.metadata;
    const wanted = ssp.spec.templateValidator?.replicas ?? 2;
    const replicas = settings.topology === "SingleReplica" ? Math.min(wanted, 1) : wanted;
    const identity = labelled({ name: account });
    const metadata = labelled({ name });
    const ports = [{ name: "webhook", port: 443, targetPort: 8443 }];
    return [
      await ctx.apply(ClusterRole, { metadata: labelled({ name: roles.validator }), rules }, adopt),
      await ctx.apply(ServiceAccount, { metadata: identity }, adopt),
      await ctx.apply(
        ClusterRoleBinding,
        { metadata: identity, ...grantToAccount(roles.validator, namespace, account) },
        adopt,
      ),
      await ctx.apply(Service, { metadata, spec: { selector, ports } }, adopt),
      await ctx.apply(Deployment, { metadata, spec: validatorSpec(ssp, settings.validatorImage, replicas) }, adopt),
      // It names no caBundle, so one that is injected stays.
      await ctx.apply(ValidatingWebhookConfiguration, { metadata, webhooks: [webhookIn(namespace)] }, adopt),
    ];
  },
};

export function validatorSpec({ spec }: SSP, image: string, replicas: number): DeploymentSpec {
  const { nodeSelector, tolerations, affinity } = spec.templateValidator?.placement ?? {};
  const containers = [{ name: "webhook", image, ports: [{ name: "webhook", containerPort: 8443 }] }];
  return {
    replicas,
    selector: { matchLabels: selector },
    template: {
      metadata: { labels: selector },
      spec: { serviceAccountName: account, containers, nodeSelector, tolerations, affinity },
    },
  };
}

function webhookIn(namespace: string): ValidatingWebhook {
  return {
    name: "virtualmachine-admission.ssp.kubevirt.io",
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    clientConfig: { service: { namespace, name, path: "/virtualmachine-validate" } },
    rules: [
      {
        apiGroups: ["kubevirt.io"],
        apiVersions: ["v1"],
        resources: ["virtualmachines"],
        operations: ["CREATE", "UPDATE"],
      },
    ],
  };
}
