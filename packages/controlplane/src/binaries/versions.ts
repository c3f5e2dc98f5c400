/** A version or the start of one, such as [1, 29] for any 1.29.x. */
export type Version = readonly number[];

/** The Kubernetes that is downloaded when no version is asked for. */
export const DEFAULT_KUBERNETES: Version = [1, 34, 3];
/** The oldest Kubernetes that keelson supports. */
export const OLDEST_KUBERNETES: Version = [1, 29];
/** The oldest etcd that is used. Earlier ones cannot turn fsync off. */
export const OLDEST_ETCD: Version = [3, 4, 10];
/** The micromamba that is downloaded on Apple silicon. It must link to the system's libraries only. */
export const MICROMAMBA = {
  archive: "micromamba-2.5.0-1.tar.bz2",
  sha256: "1fb6b0c237ac6fa07b3d33baa56c08f51316564cd5cfa536d5ff5ecf114efadb",
};

/** The first x.y.z in a text, or nothing. */
export function versionIn(text: string): Version | undefined {
  return /(\d+)\.(\d+)\.(\d+)/.exec(text)?.slice(1).map(Number);
}

/** Negative, zero or positive as `version` is below, within or above `other`. */
export function compareVersions(version: Version, other: Version): number {
  return other.map((part, index) => (version[index] ?? 0) - part).find((difference) => difference !== 0) ?? 0;
}

/** Reads the version that a user asked for. */
export function parseKubernetesVersion(text: string): Version {
  const version = /^v?(1\.\d+(?:\.\d+)?)$/.exec(text.trim())?.[1]?.split(".").map(Number);
  if (version && compareVersions(version, OLDEST_KUBERNETES) >= 0) return version;
  throw new Error(
    `Cannot use Kubernetes version ${JSON.stringify(text)}: give ${OLDEST_KUBERNETES.join(".")} or later, ` +
      `such as 1.34 or 1.34.3 (KEELSON_KUBERNETES_VERSION)`,
  );
}
