export { crdOf, type Crd, type CrdOptions } from "./crd/crd.ts";
export { install, type InstallOptions } from "./output/install.ts";
export { explainAnnotation, shardLabel } from "./operator/labels.ts";
export { manifestsOf, type Shard } from "./operator/manifests.ts";
export { nodeFlags } from "./operator/node-flags.ts";
export type { Manifest, ManifestOptions } from "./operator/options.ts";
export { toYaml } from "./output/yaml.ts";
export { operatorManifests, type DeploymentOptions } from "./operator/operator-manifests.ts";
export { importCrd, importedHeader, type ImportedModule } from "./import/import.ts";
