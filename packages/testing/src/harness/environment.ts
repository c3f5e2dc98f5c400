import { randomBytes } from "node:crypto";
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect } from "@keelson/client";
import type { Connection } from "@keelson/client";
import { sharedControlPlane, startFaultProxy } from "@keelson/controlplane";
import type { FaultProxy, SharedControlPlane } from "@keelson/controlplane";
import type { Operator } from "@keelson/manager";
import type { HarnessOptions } from "./types.ts";

/** What a harness runs in. */
export interface TestEnvironment {
  readonly operator: Operator<unknown>;
  readonly options: HarnessOptions;
  readonly plane: SharedControlPlane;
  /** The test's connection, and one for what is to outlive the test. */
  readonly connections: readonly [Connection, Connection];
  readonly directory: string;
  readonly proxy: FaultProxy | undefined;
  readonly suffix: string;
}

/** A few characters that no other test has. */
export function uniqueSuffix(): string {
  return randomBytes(4).toString("hex");
}

/** Connects to the control plane, and changes nothing there. */
export async function openEnvironment(
  operator: Operator<unknown>,
  options: HarnessOptions,
  suffix: string = uniqueSuffix(),
): Promise<TestEnvironment> {
  if (typeof operator?.setup !== "function") {
    throw new TypeError("This is not an operator. Make one with defineOperator({ name, setup }).");
  }
  const plane = options.controlPlane ?? (await sharedControlPlane());
  const dial = (): Promise<Connection> => connect({ kubeconfig: plane.kubeconfig, env: {}, userAgent: "keelson-test" });
  const connections = [await dial(), await dial()] as const;
  const directory = await mkdtemp(join(tmpdir(), "keelson-test-"));
  const proxy = options.proxy ? await startFaultProxy(plane) : undefined;
  return { operator, options, plane, connections, directory, proxy, suffix };
}
