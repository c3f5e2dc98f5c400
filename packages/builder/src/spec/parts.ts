import type { ControllerSpec, Handler } from "./spec.ts";

/** The key under which a controller's runnable carries its `ControllerParts`, for `callReconcile`. */
export const partsKey: unique symbol = Symbol("controller");

/** All that a finished chain has said. */
export interface ControllerParts {
  readonly spec: ControllerSpec;
  readonly handler: Handler;
}
