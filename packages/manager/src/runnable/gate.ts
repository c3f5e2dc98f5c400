import { Listeners } from "@keelson/api";
import type { Runnable } from "./runnable.ts";

/** A named condition that opens and closes. A runnable runs while all of its gates are open. */
export interface Gate {
  readonly name: string;
  readonly isOpen: boolean;
  /** Why it is shut. Empty while it is open. */
  readonly reason: string;
  /** The runnable that opens it. A manager adds that one if need be, and stops it after those behind the gate. */
  readonly keeper?: Runnable;
  /** Hears of each change of state or reason. Returns a function that ends it. */
  subscribe(listener: () => void): () => void;
}

/** A gate, with the means to work it. */
export interface GateControl extends Gate {
  open(): void;
  close(reason: string): void;
}

/** Makes a gate, which starts shut. */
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
