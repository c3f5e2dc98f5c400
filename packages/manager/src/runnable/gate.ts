import { Listeners } from "@keelson/api";
import type { Gate, Runnable } from "./runnable.ts";

/** A gate that your code opens and closes. */
export interface GateControl extends Gate {
  /** Opens the gate, which lets the runnables behind it start. */
  open(): void;
  /** Closes the gate, which tells the runnables behind it to stop. */
  close(reason: string): void;
}

/**
 * Makes a gate, which is a condition that runnables can wait for. It starts closed.
 *
 * @example
 * ```ts
 * const licensed = gate("licence", { reason: "not checked yet" });
 * manager.add(reports, { when: [licensed] });
 * licensed.open(); // reports starts
 * licensed.close("it has expired"); // reports is told to stop
 * ```
 */
export function gate(
  name: string,
  options: { readonly reason?: string; readonly keeper?: Runnable } = {},
): GateControl {
  const listeners = new Listeners();
  let state = { isOpen: false, reason: options.reason ?? "not opened yet" };
  const set = (isOpen: boolean, reason: string): void => {
    if (state.isOpen === isOpen && state.reason === reason) return;
    state = { isOpen, reason };
    listeners.emit();
  };
  return {
    name,
    keeper: options.keeper,
    get isOpen() {
      return state.isOpen;
    },
    get reason() {
      return state.reason;
    },
    open: () => set(true, ""),
    close: (reason) => set(false, reason),
    subscribe: (listener) => listeners.add(listener),
  };
}
