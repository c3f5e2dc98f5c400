export { crdOf, type Crd, type CrdOptions } from "./crd/crd.ts";
export { install, type InstallOptions } from "./install.ts";
export { explainAnnotation, shardLabel } from "./labels.ts";
export { manifestsOf, type Shard } from "./manifests.ts";
export { nodeFlags } from "./node-flags.ts";
export type { Manifest, ManifestOptions } from "./options.ts";
export { toYaml } from "./yaml.ts";
export { operatorManifests, type DeploymentOptions } from "./deployed.ts";
export { importCrd, importedHeader, type ImportedModule } from "./import/import.ts";
