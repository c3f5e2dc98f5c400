import { readFile } from "node:fs/promises";
import type { Logger } from "@keelson/api";
import type { Credential, DataOrFile, RestConfig } from "./config.ts";
import type { ExecCredential, PluginContext } from "./exec-plugin.ts";
import type { OidcProvider } from "./oidc.ts";

const rereadInterval = 60_000;
const slowSignIn = 30_000;

/** Whether a connection made with one credential serves for the other. */
export function sameTls(a: Credential, b: Credential): boolean {
  return a === b || (a.ca === b.ca && a.cert === b.cert && a.key === b.key);
}

/** Text as a header carries it: UTF-8, one byte to a character. The error does not quote it. */
export function headerValue(text: string, what: string): string {
  if (/\p{Cc}/u.test(text)) throw new TypeError(`${what} holds a control character, so it cannot be sent`);
  return Buffer.from(text).toString("latin1");
}

/** Keeps credentials fresh: files are read again each minute, a plugin runs at expiry, and both after a refusal. */
export class Credentials {
  readonly #config: RestConfig;
  readonly #context: PluginContext;
  readonly #log: Pick<Logger, "warn">;
  readonly #lastRead = new Map<string, string>();
  #current: Credential | undefined;
  #staleAt = 0;
  #loading: Promise<Credential> | undefined;
  #execCredential: ExecCredential | undefined;
  #oidc: OidcProvider | undefined;
  #provider: (() => Promise<string | undefined>) | undefined;

  constructor(config: RestConfig, context: PluginContext, log: Logger | undefined) {
    this.#config = config;
    this.#context = context;
    this.#log = log ?? { warn: (message: unknown) => process.emitWarning(String(message)) };
  }

  /** The credential, unless it must be loaded first. */
  get fresh(): Credential | undefined {
    return this.#context.clock.monotonic() < this.#staleAt ? this.#current : undefined;
  }

  /** What a load waits for, for messages. */
  get source(): string {
    const { exec, authProvider } = this.#config;
    if (exec) return `the credential plugin ${exec.command}`;
    return authProvider ? `the auth-provider ${authProvider.name}` : "the files that hold the credentials";
  }

  /** Loads the credential. Callers that overlap share one load, and a slow one is logged until it ends. */
  load(): Promise<Credential> {
    if (this.#loading) return this.#loading;
    const { clock, signal } = this.#context;
    const warnLater = (waited: number): (() => void) =>
      clock.after(slowSignIn, () => {
        if (signal.aborted) return;
        this.#log.warn(`Every request has been waiting for ${this.source} for ${waited / 1000} s`);
        cancel = warnLater(waited + slowSignIn);
      });
    let cancel = warnLater(slowSignIn);
    return (this.#loading = this.#load().finally(() => {
      cancel();
      this.#loading = undefined;
    }));
  }

  /** The server refused this credential. The refusal of an older one changes nothing. */
  invalidate(credential: Credential): void {
    if (credential !== this.#current || this.#loading) return;
    this.#execCredential = undefined;
    this.reread();
  }

  /** Has the files read again before the next request. */
  reread(): void {
    this.#staleAt = -Infinity;
  }

  /** Reads the files, and runs nothing. */
  async readFiles(): Promise<Record<"ca" | "cert" | "key" | "token", string | undefined>> {
    const config = this.#config;
    const [ca, cert, key, token] = await Promise.all([
      this.#read(config.ca, "certificate authority"),
      this.#read(config.cert, "client certificate"),
      this.#read(config.key, "client key"),
      this.#read(config.token, "token"),
    ]);
    return { ca, cert, key, token: token?.trim() };
  }

  async #load(): Promise<Credential> {
    const { exec, basic, authProvider } = this.#config;
    const { clock } = this.#context;
    const files = await this.readFiles();
    if (exec && !(this.#execCredential && clock.now() < this.#execCredential.expiresAt)) {
      const { runPlugin } = await import("./exec-plugin.ts");
      this.#execCredential = await runPlugin(exec, files.ca, this.#context);
    }
    const { token, cert, key } = this.#execCredential ?? files;
    let expiresAt = this.#execCredential?.expiresAt ?? Infinity;
    let authorization = token ? `Bearer ${token}` : basic && `Basic ${Buffer.from(basic).toString("base64")}`;
    if (authProvider?.name === "oidc") {
      this.#oidc ??= new (await import("./oidc.ts")).OidcProvider(authProvider, this.#context, this.#log);
      const issued = await this.#oidc.token();
      authorization = `Bearer ${issued.token}`;
      expiresAt = issued.expiresAt;
    } else if (authProvider) {
      this.#provider ??= await (await import("./client-node.ts")).authProviderOf(this.#config);
      authorization = await this.#provider();
    }
    authorization &&= headerValue(authorization, "The token");
    // The floor keeps a plugin whose clock disagrees with ours from running for every request.
    const life = Math.max(1000, expiresAt - clock.now());
    this.#staleAt = clock.monotonic() + Math.min(rereadInterval, life);
    return (this.#current = { authorization, ca: files.ca, cert, key });
  }

  /** A file that is being replaced may be missing or empty for a moment, so its last content stands in. */
  async #read(source: DataOrFile | undefined, what: string): Promise<string | undefined> {
    if (!source?.file) return source?.text;
    const { file } = source;
    let problem = "it is empty";
    try {
      const text = await readFile(file, "utf8");
      if (text.trim() !== "") {
        this.#lastRead.set(file, text);
        return text;
      }
    } catch (error) {
      problem = (error as NodeJS.ErrnoException).code ?? "it is unreadable";
    }
    const message = `Cannot read the ${what} from ${file}: ${problem}`;
    const earlier = this.#lastRead.get(file) ?? source.text;
    if (earlier === undefined) throw new Error(message);
    this.#log.warn(`${message}. The earlier one stays in use`);
    return earlier;
  }
}
