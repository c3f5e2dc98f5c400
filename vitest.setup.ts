import { announce } from "./hack/lib/progress.ts";
import { startControlPlane } from "./packages/controlplane/src/index.ts";

/** Starts the control plane that all cluster tests share, unless the environment names one. */
export default async function setup(): Promise<(() => Promise<void>) | undefined> {
  if (process.env.KEELSON_CONTROL_PLANE) return undefined;
  const plane = await startControlPlane({ onProgress: announce });
  process.env.KEELSON_CONTROL_PLANE = plane.descriptor;
  return () => plane.stop();
}
