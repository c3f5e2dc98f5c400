import { startNode } from "../support/cli.ts";
import type { Running } from "../support/cli.ts";
import type { Page } from "./page.ts";

/** Starts the real `keelson dev` in a page's project, and pastes the line that it prints into the reader's shell. */
export async function startDev(page: Page, explainPort = 0): Promise<Running> {
  const args = ["node_modules/.bin/keelson", "dev", "--", `--explain-port=${explainPort}`];
  const dev = startNode(args, { cwd: page.directory, env: { ...process.env, KUBECONFIG: page.kubeconfig } });
  try {
    await page.run((await dev.next(/export KUBECONFIG=\S+\n/))[0]);
    await dev.next(/kubectl apply -f samples\n/);
    return dev;
  } catch (error) {
    await dev[Symbol.asyncDispose]();
    throw error;
  }
}
