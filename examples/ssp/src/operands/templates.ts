import { Template } from "../kinds.ts";
import { adopt } from "./operand.ts";
import type { Operand, Pass } from "./operand.ts";

export const bundleVersion = "v0.24.1";

const deprecated = { "template.kubevirt.io/deprecated": "true" };

export const commonTemplates: Operand = {
  name: "common-templates",
  component: "templating",
  async install(pass) {
    const { ssp, ctx, settings, labelled, restored } = pass;
    const { namespace } = ssp.spec.commonTemplates;
    const others = new Map((await ctx.list(Template, { namespace })).map((each) => [each.metadata.name, each]));
    const managed: Template[] = [];
    for (const template of settings.templates) {
      const before = others.get(template.metadata.name);
      others.delete(template.metadata.name);
      const after = await ctx.apply(
        Template,
        { ...template, metadata: labelled({ ...template.metadata, namespace }) },
        adopt,
      );
      if (before && before.metadata.generation !== after.metadata.generation) restored();
      managed.push(after);
    }
    for (const template of others.values())
      if (isOutdated(template)) managed.push(...(await deprecate(pass, template)));
    return managed;
  },
};

function isOutdated({ metadata: { labels } }: Template): boolean {
  if (labels?.["template.kubevirt.io/type"] !== "base") return false;
  const [, version, preRelease] = /^(v\d+\.\d+\.\d+)(-.+)?$/.exec(labels["template.kubevirt.io/version"] ?? "") ?? [];
  if (!version) return true;
  const order = version.localeCompare(bundleVersion, "en", { numeric: true });
  return order < 0 || (order === 0 && preRelease !== undefined);
}

/** Takes a template out of the catalogue, and adopts it so that it goes with the SSP. */
async function deprecate({ ctx, labelled }: Pass, template: Template): Promise<Template[]> {
  // Apply cannot remove labels that someone else set.
  const hidden = await ctx.patch(Template, template, ({ metadata: { labels = {} } }) => {
    for (const label of Object.keys(labels))
      if (/^(os|flavor|workload)\.template\.kubevirt\.io\//.test(label)) delete labels[label];
  });
  if (!hidden) return [];
  // The rest is repeated, since an earlier version of the operator may have applied it.
  const { name, namespace, labels, annotations } = hidden.metadata;
  const metadata = labelled({
    name,
    namespace,
    labels: { ...labels, ...deprecated },
    annotations: { ...annotations, ...deprecated },
  });
  return [await ctx.apply(Template, { ...hidden, metadata }, adopt)];
}
