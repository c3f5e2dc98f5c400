import type { Manifest } from "./options.ts";

const syncOptions = "argocd.argoproj.io/sync-options";

/** `object`, marked so that Argo CD, Flux and Helm leave it in place: deleting it would delete what users keep in it. */
export function retained(object: Manifest): Manifest {
  const { annotations } = object.metadata;
  const given = (annotations?.[syncOptions] ?? "").split(",").flatMap((option) => option.trim() || []);
  const unset = ["Prune", "Delete"].filter((name) => !given.some((option) => option.startsWith(`${name}=`)));
  const marked = {
    "helm.sh/resource-policy": "keep",
    "kustomize.toolkit.fluxcd.io/prune": "disabled",
    ...annotations,
    [syncOptions]: [...given, ...unset.map((name) => `${name}=false`)].join(","),
  };
  return { ...object, metadata: { ...object.metadata, annotations: marked } };
}
