// What the package exports only for those above it is left out.
export {
  capabilitiesOf,
  crdOf,
  importCrd,
  install,
  manifestsOf,
  nodeFlags,
  operatorManifests,
  toYaml,
} from "@keelson/manifests";
export type {
  Crd,
  CrdOptions,
  DeploymentOptions,
  ImportedModule,
  InstallOptions,
  Manifest,
  ManifestOptions,
  Shard,
} from "@keelson/manifests";
