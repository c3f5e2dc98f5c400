import { helpAt } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import type { ValidatingWebhookConfiguration } from "@keelson/api/kinds";
import type { RunContext } from "@keelson/manager";

/**
 * Gives a function to call with each state of a webhook configuration. It logs when another install of the same name
 * takes one. That install takes the rights too, so only a watch that is already open can tell.
 */
export function takeoverReporter({ operator, log }: RunContext): (kind: string, object: KubeObject) => void {
  const ours = new Set<string>();
  return (kind, object) => {
    const { name } = object.metadata;
    const { webhooks = [] } = object as ValidatingWebhookConfiguration;
    const called = webhooks.flatMap(({ clientConfig }) => clientConfig.service?.namespace ?? []);
    if (called.includes(operator.namespace)) ours.add(`${kind} ${name}`);
    else if (called.length > 0 && ours.delete(`${kind} ${name}`)) {
      log.error(
        { kind, name, ...helpAt("cannot-maintain-the-webhook-certificate") },
        `An install in the namespace ${called[0]} has taken the ${kind} ${name}, so this one's webhooks are no longer ` +
          "called. Uninstall that one, give it its own --name, and apply this one's manifests again.",
      );
    }
  };
}
