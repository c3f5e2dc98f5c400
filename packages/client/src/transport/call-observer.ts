import type { ApiRequest } from "../types.ts";

/** Hears of each call but a watch: once, however many attempts it takes. Its methods must not throw. */
export interface CallObserver {
  /** May give headers to send, as names and values, alternating. `code` is the last reply's, or 0 if none came. */
  readonly start?:
    | ((call: {
        readonly request: ApiRequest | undefined;
        readonly method: string;
      }) => { readonly headers: readonly string[]; end(code: number, failed: boolean): void } | undefined)
    | undefined;
  ended(method: string, host: string, seconds: number): void;
}
