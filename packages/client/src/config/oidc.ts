// client-node has this provider too, but it sends no client secret, saves nothing, and drops a refresh token that the
// issuer does not replace.
import { readFile } from "node:fs/promises";
import { Agent, fetch, ProxyAgent, type Dispatcher, type RequestInit } from "undici";
import { isFields, type Fields, type Logger } from "@keelson/api";
import { tryParse } from "../codec/json/parse.ts";
import type { AuthProvider } from "./config.ts";
import type { PluginContext } from "./exec-plugin.ts";
import { readProviderConfig, saveProviderConfig, whileRefreshing, type ProviderConfig } from "./kubeconfig-edit.ts";
import { proxyFor } from "./proxy.ts";

/** As in client-go, a token counts as expired this much sooner, since clocks differ. */
const expiryDelta = 10_000;
const issuerTimeout = 20_000;

/**
 * A kubeconfig's `oidc` auth-provider. A refresh token may work only once, and kubectl shares it through the file, so
 * the file is read before each refresh and written after it.
 */
export class OidcProvider {
  readonly #provider: AuthProvider;
  readonly #context: PluginContext;
  readonly #log: Pick<Logger, "warn">;
  #config: ProviderConfig;
  /** What the file held when it was last read or written. */
  #stored: ProviderConfig;

  constructor(provider: AuthProvider, context: PluginContext, log: Pick<Logger, "warn">) {
    this.#provider = provider;
    this.#context = context;
    this.#log = log;
    this.#config = this.#stored = provider.config;
  }

  /** An ID token, and when to ask again. */
  async token(): Promise<{ token: string; expiresAt: number }> {
    await this.#reload();
    if (this.#isValid()) await this.#save();
    else {
      await whileRefreshing(this.#provider, this.#context, async () => {
        await this.#reload();
        if (this.#isValid()) return;
        this.#config = { ...this.#config, ...(await this.#refresh()) };
        await this.#save();
        if (!this.#config["id-token"]) throw this.#failure("the issuer gave no id_token. Ask for the scope openid");
      });
    }
    const token = this.#config["id-token"]!;
    return { token, expiresAt: expiryOf(token) };
  }

  #isValid(): boolean {
    return this.#context.clock.now() < expiryOf(this.#config["id-token"]);
  }

  /** Takes the tokens that another program has saved since. */
  async #reload(): Promise<void> {
    // A file that is gone or half written has nothing newer. Saving to it reports the cause.
    const stored = await readProviderConfig(this.#provider).catch(() => undefined);
    const sameClient = ["idp-issuer-url", "client-id"].every((name) => stored?.[name] === this.#stored[name]);
    if (stored && sameClient && !sameTokens(stored, this.#stored)) this.#config = this.#stored = stored;
  }

  /** Tokens that cannot be saved stay in use, and the next load tries again. */
  async #save(): Promise<void> {
    if (sameTokens(this.#config, this.#stored)) return;
    try {
      await saveProviderConfig(this.#provider, this.#stored, this.#config, this.#context.clock);
      this.#stored = this.#config;
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      this.#log.warn(
        `Cannot save the refreshed OIDC tokens in ${this.#provider.file}: ${code ?? message}. Other programs that use it may have to sign in again`,
      );
    }
  }

  async #refresh(): Promise<ProviderConfig> {
    const { "idp-issuer-url": issuer, "client-id": id, "client-secret": secret, "refresh-token": token } = this.#config;
    if (!issuer || !id) throw this.#failure("it needs idp-issuer-url and client-id");
    if (!token) throw this.#failure("it has neither a valid id-token nor a refresh-token. Sign in again");
    const dispatcher = await this.#dispatcher();
    const { clock } = this.#context;
    const timeout = new AbortController();
    const cancel = clock.after(issuerTimeout, () => timeout.abort(new Error(`no answer within ${issuerTimeout} ms`)));
    const request = async (url: string, options: RequestInit): Promise<IssuerReply> => {
      try {
        const response = await fetch(url, { dispatcher, signal: timeout.signal, ...options });
        const fields = tryParse(await response.text());
        return { code: response.status, fields: isFields(fields) ? fields : {} };
      } catch (error) {
        const { message, code } = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
        throw this.#failure(`cannot reach the issuer ${issuer}: ${message || code}`);
      }
    };
    // Closing the client does not end this request, whose answer holds the only copy of the next refresh token.
    const post = (url: string, form: Record<string, string>, authorization?: string): Promise<IssuerReply> =>
      request(url, {
        method: "POST",
        headers: { accept: "application/json", ...(authorization && { authorization }) },
        body: new URLSearchParams({ grant_type: "refresh_token", refresh_token: token, ...form }),
      });
    try {
      const signal = AbortSignal.any([timeout.signal, this.#context.signal]);
      const discovery = await request(`${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`, { signal });
      const url = discovery.fields.token_endpoint;
      if (typeof url !== "string") {
        throw this.#failure(`the issuer ${issuer} named no token_endpoint (status ${discovery.code})`);
      }
      // Issuers differ in where they want the client's name and secret, so Go tries both places, in this order.
      const basic = Buffer.from([id, secret ?? ""].map(encodeURIComponent).join(":")).toString("base64");
      let { code, fields } = await post(url, {}, `Basic ${basic}`);
      if (code >= 300 || fields.error) {
        const second = await post(url, { client_id: id, ...(secret && { client_secret: secret }) });
        // If this was the wrong place, the first answer has the reason.
        if (second.fields.error !== "invalid_client") ({ code, fields } = second);
      }
      if (code >= 300 || fields.error) {
        // Its description may quote the token.
        const reason =
          typeof fields.error === "string" && /^[a-z_]{1,40}$/.test(fields.error) ? `, ${fields.error}` : "";
        throw this.#failure(`the issuer refused to refresh (status ${code}${reason}). Sign in again`);
      }
      const text = (value: unknown): string => (typeof value === "string" ? value : "");
      return { "id-token": text(fields.id_token), "refresh-token": text(fields.refresh_token) || token };
    } finally {
      cancel();
      await dispatcher.destroy();
    }
  }

  async #dispatcher(): Promise<Dispatcher> {
    const { "idp-certificate-authority": file, "idp-certificate-authority-data": data } = this.#config;
    const read = (path: string): Promise<Buffer> =>
      readFile(path).catch(({ code }: NodeJS.ErrnoException) => {
        throw this.#failure(`cannot read the idp-certificate-authority ${path}: ${code}`);
      });
    const ca = data ? Buffer.from(data, "base64") : file ? await read(file) : undefined;
    const tls = { ca, allowPartialTrustChain: true };
    const server = URL.parse(this.#config["idp-issuer-url"]!);
    if (!server) throw this.#failure("its idp-issuer-url is not a URL");
    const proxy = proxyFor({ server }, this.#context.env)?.href;
    return proxy ? new ProxyAgent({ uri: proxy, requestTls: tls }) : new Agent({ connect: tls });
  }

  #failure(problem: string): Error {
    const { file, user } = this.#provider;
    return new Error(`The oidc auth-provider of the user "${user}" in ${file} gave no token: ${problem}`);
  }
}

interface IssuerReply {
  readonly code: number;
  readonly fields: Fields;
}

function sameTokens(a: ProviderConfig, b: ProviderConfig): boolean {
  return a["id-token"] === b["id-token"] && a["refresh-token"] === b["refresh-token"];
}

function expiryOf(token = ""): number {
  const claims = tryParse(Buffer.from(token.split(".")[1] ?? "", "base64url").toString());
  return isFields(claims) && Number(claims.exp) ? Number(claims.exp) * 1000 - expiryDelta : -Infinity;
}
