import { formatKey } from "keelson";
import type { KubeObject, ObjectKey } from "keelson";
import { ClusterRole, Namespace, Role, RoleBinding } from "keelson/kinds";
import type { PolicyRule } from "keelson/kinds";
import { roles } from "../declarations.ts";
import { DataImportCron, DataSource, DataVolume } from "../kinds.ts";
import { adopt } from "./operand.ts";
import type { Operand, Settings } from "./operand.ts";
import { grantToGroups, view } from "./rbac.ts";

const imagesNamespace = "kubevirt-os-images";
const cdiKinds = [DataVolume, DataSource, DataImportCron];

export const dataSources: Operand = {
  name: "data-sources",
  component: "templating",
  requires: cdiKinds,
  async install({ ctx, settings, labelled }) {
    const viewing = labelled({ namespace: imagesNamespace, name: roles.viewImages });
    const editing = labelled({ name: roles.editImages });
    const everyone = grantToGroups(roles.viewImages, ["system:authenticated", "system:serviceaccounts"]);
    const managed: KubeObject[] = [
      await ctx.apply(Namespace, { metadata: labelled({ name: imagesNamespace }) }, adopt),
      await ctx.apply(Role, { metadata: viewing, rules: onImages(view) }, adopt),
      await ctx.apply(RoleBinding, { metadata: viewing, ...everyone }, adopt),
      await ctx.apply(
        ClusterRole,
        { metadata: editing, rules: onImages([...view, "create", "update", "patch", "delete"]) },
        adopt,
      ),
    ];
    for (const pvc of imagesOf(settings.templates)) {
      managed.push(await ctx.apply(DataSource, { metadata: labelled(pvc), spec: { source: { pvc } } }, adopt));
    }
    await ctx.prune(DataSource);
    return managed;
  },
};

function onImages(verbs: string[]): PolicyRule[] {
  return [
    { apiGroups: [""], resources: ["persistentvolumeclaims"], verbs },
    { apiGroups: [DataSource.group], resources: cdiKinds.map(({ plural }) => plural), verbs },
  ];
}

/** The distinct boot images that the templates' parameters name. */
function imagesOf(templates: Settings["templates"]): Iterable<ObjectKey> {
  const images = new Map<string, ObjectKey>();
  for (const { objects, parameters } of templates) {
    if (!objects?.[0]?.spec?.dataVolumeTemplates?.some(({ spec }) => spec.sourceRef)) continue;
    const value = (name: string): string | undefined => parameters?.find((each) => each.name === name)?.value;
    const name = value("DATA_SOURCE_NAME") ?? value("SRC_PVC_NAME");
    const namespace = value("DATA_SOURCE_NAMESPACE") ?? value("SRC_PVC_NAMESPACE") ?? imagesNamespace;
    if (name) images.set(formatKey({ namespace, name }), { namespace, name });
  }
  return images.values();
}
