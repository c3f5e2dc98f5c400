// What JavaScript hides and V8's inspector shows: where a function was written, the variables that it closes over, and
// private fields. The session is with this very thread, so it opens no port and every call is synchronous.
import { randomUUID } from "node:crypto";
import { Session, url as debuggerUrl } from "node:inspector";
import type { Debugger, Runtime } from "node:inspector";
import { fileURLToPath } from "node:url";

/** Any function or class. */
// oxlint-disable-next-line typescript/no-unsafe-function-type -- it is inspected, and never called
export type Code = Function;

/** Where a function comes from, and what it closes over. */
export interface Closure {
  /** A path, `node:…`, or empty for a built-in or bound function. */
  readonly file: string;
  /** The same for all closures of one piece of code. */
  readonly location: string;
  /** Copies of its scopes, innermost first, without the global one. */
  readonly scopes: readonly { readonly isModule: boolean; readonly variables: Readonly<Record<string, unknown>> }[];
  /** Of a bound function: its target, its `this` and its arguments. */
  readonly bound: readonly unknown[];
}

/** Reads and writes one variable, or one private field of `self`. */
export interface Accessor {
  get(self?: object): unknown;
  set(value: unknown, self?: object): void;
}

/** Other closures of the same code may be called first, so several accessors are kept. */
const mostAccessors = 256;

/** A view of this thread's heap. Close it after use. */
export class Heap {
  readonly #session = new Session();
  readonly #files = new Map<string, string>();
  /** The inspector reaches values only from the global object, so this is there, under a name of its own. */
  readonly #global = `keelson-explore-${randomUUID()}`;
  readonly #accessors = new Map<string, Record<string, Accessor>[]>();
  readonly #channel = { value: undefined as unknown, accessors: this.#accessors };
  readonly #channelId: string;

  constructor() {
    Object.defineProperty(globalThis, this.#global, { value: this.#channel, configurable: true });
    this.#session.connect();
    this.#session.on("Debugger.scriptParsed", ({ params: { scriptId, url } }) => {
      this.#files.set(scriptId, url.startsWith("file:///") ? fileURLToPath(url) : url);
    });
    // A `debugger` statement would now stop the thread, with nobody to go on.
    this.#session.on("Debugger.paused", () => {
      if (debuggerUrl() === undefined) this.#session.post("Debugger.resume");
    });
    this.#post("Debugger.enable");
    const expression = `globalThis["${this.#global}"]`;
    this.#channelId = this.#post<Runtime.EvaluateReturnType>("Runtime.evaluate", { expression }).result.objectId!;
  }

  closureOf(code: Code): Closure {
    const { internalProperties = [] } = this.#propertiesOf(code);
    const internal = (name: string): Runtime.RemoteObject | undefined =>
      internalProperties.find((each) => each.name === `[[${name}]]`)?.value;
    const at = internal("FunctionLocation")?.value as Debugger.Location | undefined;
    const scopes = this.#valueOf(internal("Scopes")) as ArrayLike<{ description: string; object: object }> | undefined;
    return {
      file: (at && this.#files.get(at.scriptId)) ?? "",
      location: JSON.stringify(at ?? null),
      scopes: Array.from(scopes ?? [])
        .filter(({ description }) => description !== "Global")
        .map(({ description, object }) => ({ isModule: description === "Module", variables: object as never })),
      bound: ["TargetFunction", "BoundThis", "BoundArgs"].map((name) => this.#valueOf(internal(name))),
    };
  }

  /** What a promise was fulfilled or rejected with, if it has been. */
  resultOf(promise: Promise<unknown>): unknown {
    const { internalProperties = [] } = this.#propertiesOf(promise);
    return this.#valueOf(internalProperties.find(({ name }) => name === "[[PromiseResult]]")?.value);
  }

  /** By name, with the `#`. */
  privateFieldsOf(object: object): Map<string, unknown> {
    const { privateProperties = [] } = this.#propertiesOf(object);
    return new Map(privateProperties.flatMap(({ name, value }) => (value ? [[name, this.#valueOf(value)]] : [])));
  }

  /**
   * Only code inside a scope can assign to its variables. So from now on each call of this code first hands out
   * accessors of these names, through the condition of a breakpoint that never stops. They arrive in the list.
   */
  accessorsFrom(code: Code, names: readonly string[]): readonly Record<string, Accessor>[] {
    const { location } = this.closureOf(code);
    if (!this.#accessors.has(location)) {
      this.#accessors.set(location, []);
      const members = names.map((name) => {
        const place = name.startsWith("#") ? `$self.${name}` : name;
        return `"${name}": { get: ($self) => ${place}, set: ($value, $self) => { ${place} = $value; } }`;
      });
      const list = `globalThis["${this.#global}"].accessors.get(${JSON.stringify(location)})`;
      const condition = `${list}.length < ${mostAccessors} && ${list}.push({ ${members.join(", ")} }) < 0`;
      this.#post("Debugger.setBreakpointOnFunctionCall", { objectId: this.#idOf(code), condition });
    }
    return this.#accessors.get(location)!;
  }

  /** Lets go of the objects that have been looked at. */
  release(): void {
    this.#channel.value = undefined;
    this.#post("Runtime.releaseObjectGroup", { objectGroup: this.#global });
  }

  close(): void {
    this.#session.disconnect();
    Reflect.deleteProperty(globalThis, this.#global);
  }

  #propertiesOf(object: object): Runtime.GetPropertiesReturnType & {
    privateProperties?: { name: string; value?: Runtime.RemoteObject }[];
  } {
    const options = { objectId: this.#idOf(object), ownProperties: true, nonIndexedPropertiesOnly: true };
    return this.#post("Runtime.getProperties", options);
  }

  #idOf(object: object): string {
    this.#channel.value = object;
    return this.#onChannel("function () { return this.value; }").objectId!;
  }

  #valueOf(remote: Runtime.RemoteObject | undefined): unknown {
    if (!remote) return undefined;
    const { objectId, unserializableValue, value } = remote;
    this.#onChannel("function (value) { this.value = value; }", { objectId, unserializableValue, value });
    return this.#channel.value;
  }

  #onChannel(functionDeclaration: string, ...args: Runtime.CallArgument[]): Runtime.RemoteObject {
    const call = { objectId: this.#channelId, objectGroup: this.#global, functionDeclaration, arguments: args };
    return this.#post<Runtime.CallFunctionOnReturnType>("Runtime.callFunctionOn", call).result;
  }

  #post<T>(method: string, params: object = {}): T {
    let reply: { error: Error | null; result: unknown } | undefined;
    this.#session.post(method, params, (error, result) => (reply = { error, result }));
    if (reply!.error) throw reply!.error;
    return reply!.result as T;
  }
}
