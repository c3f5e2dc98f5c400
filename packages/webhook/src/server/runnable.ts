// The webhook server as a runnable: what it declares, when it is ready, and how it starts and stops.
//
// - It runs on every replica, while its certificate is valid, and keeps serving while endpoints drain.
// - It is ready only while it listens. Readiness never waits for the cache, which may need this server's conversions.
// - A new certificate serves new connections, with no restart.
import { aborted, isDnsLabel, isDnsSubdomain, versionsOf } from "@keelson/api";
import type { Declarations, LabelRequirement, Permission, WebhookDeclaration } from "@keelson/api";
import type { Check, Gate, OperatorInfo, RunContext, Runnable } from "@keelson/manager";
import type { Webhook } from "../admission/webhook.ts";
import { servingCertificateOf, type Certificates, type ServingCertificate } from "../certs/certificates.ts";
import { Converter } from "../conversion/converter.ts";
import { reviewMemory } from "../review/memory.ts";
import type { ClientCertificates } from "./listener.ts";
import { OtherReleases } from "./other-releases.ts";
import { Refusals } from "./refusals.ts";
import { conversionPath, routesOf, type Handlers } from "./routes.ts";

/** Options of `webhookServer`. */
export interface WebhookServerOptions {
  /** The certificates that it serves, from `certificates()`. */
  readonly certs: Certificates;
  /** The Service in front of it. Default: `OPERATOR-webhook`. */
  readonly service?: string;
  /** The name of its webhook configurations, or of each. Default: the operator's. */
  readonly configuration?: string | { readonly mutating?: string; readonly validating?: string };
  /** Refuse callers without a client certificate. An API server sends one only if it is configured to. */
  readonly clientCertificates?: ClientCertificates;
}

/** Declares and serves whatever `handlers` holds. */
export class WebhookRunnable implements Runnable {
  readonly name = "webhooks";
  readonly leader = false;
  readonly linger = true;
  readonly when: readonly Gate[];
  readonly readyz: Readonly<Record<string, Check>>;
  readonly handlers: Handlers = {
    webhooks: [],
    converter: new Converter(),
    access: { reads: [], tries: [], permissions: [] },
  };
  readonly #options: WebhookServerOptions;
  readonly #certificate: ServingCertificate;
  #listening = 0;

  constructor(options: WebhookServerOptions) {
    const { certs, service, configuration = {} } = options;
    if (service !== undefined && !isDnsLabel(service)) {
      throw new Error(`The webhook Service's name must be a DNS label, not ${JSON.stringify(service)}`);
    }
    for (const name of typeof configuration === "string" ? [configuration] : Object.values(configuration)) {
      if (name === undefined || isDnsSubdomain(name)) continue;
      throw new Error(`A webhook configuration's name must be a DNS subdomain, not ${JSON.stringify(name)}`);
    }
    this.#options = options;
    this.#certificate = servingCertificateOf(certs);
    this.#certificate.addServer((operator) => this.declare(operator));
    this.when = [certs.ready];
    this.readyz = {
      webhooks: () => {
        if (!certs.ready.isOpen) throw new Error(certs.ready.reason);
        if (!this.listening) throw new Error("the webhook server is not listening");
      },
    };
  }

  protected get listening(): boolean {
    return this.#listening > 0;
  }

  declare(operator: OperatorInfo): Declarations {
    const { webhooks, converter, access } = this.handlers;
    converter.assertComplete();
    const { name, installName } = operator;
    const { configuration = {}, service = `${installName ?? name}-webhook` } = this.#options;
    const nameFor = ({ config }: Webhook): string => {
      const given = typeof configuration === "string" ? configuration : configuration[config.type];
      // A configuration has no namespace, so no two installs may share a name.
      return [installName !== name && installName, given].filter(Boolean).join(".") || name;
    };
    const tried = access.tries.map(([kind, verb]): Permission => {
      return { kind, verbs: verb === "apply" ? ["create", "patch"] : [verb] };
    });
    return {
      reads: access.reads,
      permissions: [...tried, ...access.permissions],
      webhooks: webhooks.map((webhook) => declarationOf(webhook, nameFor(webhook), operator.namespace)),
      conversions: converter.declare(conversionPath),
      ports: [{ name: "webhook", port: operator.webhookPort, service }],
    };
  }

  async run(context: RunContext): Promise<void> {
    const { log } = context;
    // Loaded late, so that importing this package does not load fastify.
    const { Listener } = await import("./listener.ts");
    const memory = reviewMemory();
    const webhooks = [...this.handlers.webhooks];
    if (webhooks.some(({ kind }) => kind && versionsOf(kind).length > 1)) {
      const { forOtherVersions } = await import("../conversion/other-versions.ts");
      webhooks.push(...forOtherVersions(webhooks, this.handlers.converter));
    }
    const routes = routesOf({ ...this.handlers, webhooks }, context, memory);
    const configured = this.#certificate.configured.bind(this.#certificate);
    const others = new OtherReleases({ webhooks, routes, configured }, context, memory);
    const listener = new Listener(routes, this.#certificate.current(), {
      log,
      bodies: memory.bodies,
      refusals: new Refusals(context),
      clients: this.#options.clientCertificates,
      otherPaths: (path) => others.routeFor(path),
    });
    const unsubscribe = this.#certificate.subscribe((pair) => listener.use(pair));
    try {
      const port = await listener.listen(context.operator.webhookPort);
      const paths = [...routes.keys()];
      context.expose({
        inspect: (subject) => (subject ? undefined : { port, paths }),
        busy: () => listener.inFlight > 0,
      });
      log.info({ port, paths }, "Serving webhooks");
      this.#listening++;
      await aborted(context.signal);
      this.#listening--;
    } finally {
      await listener.close(context.forceSignal);
      unsubscribe();
    }
  }
}

/** The webhook as the manifests need it. */
function declarationOf(webhook: Webhook, configuration: string, ownNamespace: string): WebhookDeclaration {
  if (!webhook.excludesSystemNamespaces) return { ...webhook.config, configuration };
  const { namespaceSelector, rules } = webhook.config;
  const leases = rules.some(({ resources }) => resources.some((each) => /^(leases$|\*)/.test(each)));
  const excluded: LabelRequirement = {
    key: "kubernetes.io/metadata.name",
    operator: "NotIn",
    values: [...new Set(["kube-system", ...(leases ? ["kube-node-lease"] : []), ownNamespace])],
  };
  const matchExpressions = [...(namespaceSelector?.matchExpressions ?? []), excluded];
  return { ...webhook.config, configuration, namespaceSelector: { ...namespaceSelector, matchExpressions } };
}
