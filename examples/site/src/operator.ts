import { certificates, controller, defineOperator, deny, rolledOut, waiting, webhookServer } from "keelson";
import { ConfigMap, Deployment, Service } from "keelson/kinds";
import { deploymentFor, serviceFor } from "./children.ts";
import { Site } from "./site.ts";

const sites = controller("site")
  .for(Site)
  .owns(Deployment)
  .owns(Service)
  .reads(ConfigMap)
  .reports("Ready")
  .reconcile(async (site, ctx) => {
    const pages = await ctx.get(ConfigMap, site.spec.pages); // runs again when it changes or appears
    if (!pages) return waiting("PagesMissing", `ConfigMap ${site.spec.pages} does not exist`);

    const web = await ctx.apply(Deployment, deploymentFor(site, pages)); // no request when nothing differs
    if (site.spec.expose) await ctx.apply(Service, serviceFor(site));
    await ctx.prune(Service); // deletes this site's Services that this run did not apply

    ctx.status.readyReplicas = web.status?.readyReplicas ?? 0;
    if (!rolledOut(web)) return waiting("RollingOut", "Not every replica is ready");
  });

/** Whether an image has no digest, and no tag or `latest`. A colon before the last slash is a registry's port. */
function isFloating(image: string): boolean {
  const name = image.slice(image.lastIndexOf("/") + 1);
  const tag = name.split(":")[1];
  return !name.includes("@") && (!tag || tag === "latest");
}

export default defineOperator({
  name: "site-operator",
  installs: [Site],
  setup(manager) {
    const certs = certificates();
    const hooks = webhookServer({ certs })
      .mutate(Site, (site) => {
        (site.metadata.labels ??= {})["app.kubernetes.io/name"] ??= "site";
      })
      .validate(Site, ({ spec }, { old }) => {
        if (spec.image !== old?.spec.image && isFloating(spec.image)) return deny("spec.image", "pin a tag or digest");
      });

    manager.add(certs);
    manager.add(hooks);
    manager.add(sites, { when: [certs.ready] });
  },
});
