// What each `keelson add` makes: new files, and the wiring for src/operator.ts. new-project.ts does so for `init`.
//
// Nothing is written here. files.ts creates the files, and wiring.ts inserts into src/operator.ts without changing what
// is there.
import { UsageError } from "../command.ts";
import { render } from "./files.ts";
import type { NewFiles } from "./files.ts";
import { camel, checkKind, checkName, kebab, pascal, variableFor } from "./names.ts";
import { specifierOf } from "./sources.ts";
import type { FoundKind, Sources } from "./sources.ts";
import { constantHolding, usesName } from "./wiring.ts";
import type { Wiring } from "./wiring.ts";

/** What one `keelson add` writes. */
export interface Addition {
  readonly files: NewFiles;
  /** The name that it brings into `src/operator.ts`. */
  readonly identifier: string;
  readonly wiring: Wiring;
  /** The wiring is right only once the user has found the place for it. */
  readonly byHand?: boolean;
  /** The new text of files that exist. */
  readonly edited?: Readonly<Record<string, string>>;
  /** What the user does next. */
  readonly notes?: readonly string[];
}

/** What a test's template needs to import a kind and find its sample. */
function testValues(kind: Pick<FoundKind, "Kind" | "path">): Record<string, string> {
  return { Kind: kind.Kind, file: kebab(kind.Kind), from: specifierOf(kind, "test/a.ts") };
}

function checkRunnableName(sources: Sources, what: string, name: string, advice: string): void {
  checkName(what, name, 63);
  const taken = sources.find(new RegExp(`\\b(?:controller|periodic|childManager)\\(\\s*["']${name}["']`));
  if (taken) throw new UsageError(`${taken.path} has the name ${name} already. ${advice}`);
  if (["webhooks", "certificates"].includes(name))
    throw new UsageError(`keelson needs the name ${name} for itself. ${advice}`);
}

/** A kind, its sample and its test. */
export function newApi(
  sources: Sources,
  Kind: string,
  options: { group?: string; version?: string; clusterScoped?: boolean },
): Addition {
  const { version = "v1alpha1", clusterScoped = false } = options;
  const group = options.group ?? sources.find(/\bdefineKind\(\{[^]*?\bgroup:\s*["']([^"']+)/)?.value;
  if (group === undefined) throw new UsageError("The project has no kind to take the API group from. Give --group.");
  checkKind({ Kind, group, version });
  const existing = sources.kinds.find((kind) => kind.Kind.toLowerCase() === Kind.toLowerCase());
  if (existing) throw new UsageError(`${existing.path} defines ${existing.Kind} already.`);
  const file = kebab(Kind);
  const path = `src/api/${file}.ts`;
  const values = {
    ...testValues({ Kind, path }),
    group,
    version,
    scope: clusterScoped ? "Cluster" : "Namespaced",
  };
  return {
    identifier: Kind,
    files: {
      [path]: render("api.ts", values),
      [`samples/${file}.yaml`]: render("sample.yaml", values),
      [`test/${file}.api.test.ts`]: render("api.test.ts", values),
    },
    wiring: { imports: [{ name: Kind, from: `./api/${file}.ts` }], installs: Kind },
  };
}

/** A controller and its test. */
export function newController(sources: Sources, Kind: string, name = kebab(Kind)): Addition {
  const kind = sources.kind(Kind);
  checkRunnableName(sources, "a controller", name, "Give another with --name.");
  const identifier = `${camel(name)}Controller`;
  const path = `src/controllers/${name}.ts`;
  // Two controllers that reported one condition would keep rewriting it.
  const isSecond = sources.find(new RegExp(`\\.for\\(\\s*${Kind}\\b`)) !== undefined;
  const condition = isSecond ? `${pascal(name)}Ready` : "Ready";
  const reports = kind.hasConditions ? `\n  .reports("${condition}")` : "";
  const test =
    kind.hasConditions && kind.hasSample
      ? render("controller.test.ts", { ...testValues(kind), name, condition, identifier })
      : render("running.test.ts", {
          name,
          title: `the controller ${name}`,
          expectation: "assert.equal(runnable.error, undefined);",
        });
  return {
    identifier,
    files: {
      [path]: render("controller.ts", {
        Kind,
        name,
        identifier,
        reports,
        from: specifierOf(kind, path),
        object: variableFor(Kind),
      }),
      [`test/${name}.controller.test.ts`]: test,
    },
    wiring: {
      imports: [{ name: identifier, from: `./controllers/${name}.ts` }],
      statements: (manager) => [`${manager}.add(${identifier});`],
    },
  };
}

/** A kind's mutating and validating webhooks, their test, and a server for them if the operator has none. */
export function newWebhook(sources: Sources, Kind: string, operator: string): Addition {
  const kind = sources.kind(Kind);
  const existing = sources.find(new RegExp(`\\.(?:mutate|validate)\\(\\s*${Kind}\\b`));
  if (existing) throw new UsageError(`${existing.path} has a webhook for ${Kind} already. Add to that one.`);
  const file = kebab(Kind);
  const identifier = `add${Kind}Webhooks`;
  const path = `src/webhooks/${file}.ts`;
  const expectation = `assert.match(JSON.stringify(runnable.report), /validate-[\\w-]*-${Kind.toLowerCase().replace("coreevent", "event")}"/);`;
  const files = {
    [path]: render("webhook.ts", { Kind, identifier, from: specifierOf(kind, path) }),
    [`test/${file}.webhook.test.ts`]: kind.hasSample
      ? render("webhook.test.ts", testValues(kind))
      : render("running.test.ts", { name: "webhooks", title: `the webhook for ${Kind}`, expectation }),
  };
  return { ...onWebhookServer(sources, operator, identifier, `./webhooks/${file}.ts`), files };
}

/** The wiring that calls `identifier` with the operator's webhook server, and makes one if there is none. */
export function onWebhookServer(
  sources: Sources,
  operator: string,
  identifier: string,
  from: string,
): Omit<Addition, "files"> {
  const own = { name: identifier, from };
  const server = constantHolding(operator, "webhookServer");
  if (server !== undefined || sources.find(/\bwebhookServer\(/)) {
    const statements = (): string[] => [`${identifier}(${server ?? "yourWebhookServer"});`];
    return { identifier, wiring: { imports: [own], statements }, byHand: server === undefined };
  }
  const free = (name: string): string => (usesName(operator, name) ? free(`own${pascal(name)}`) : name);
  const [certs, webhooks] = [free("certs"), free("webhooks")];
  const statements = (manager: string): string[] => [
    `const ${certs} = certificates();`,
    `const ${webhooks} = webhookServer({ ${certs === "certs" ? certs : `certs: ${certs}`} });`,
    `${manager}.add(${webhooks});`,
    `${identifier}(${webhooks});`,
  ];
  const imports = [{ name: "certificates", from: "keelson" }, { name: "webhookServer", from: "keelson" }, own];
  return { identifier, wiring: { imports, statements }, byHand: usesName(operator, "certificates") };
}

/** A periodic runnable and its test. */
export function newRunnable(sources: Sources, name: string): Addition {
  checkRunnableName(sources, "a runnable", name, "Choose another.");
  const identifier = `${camel(name)}Runnable`;
  const expectation = "assert.deepEqual(runnable.report, { calls: 1, error: undefined });";
  return {
    identifier,
    files: {
      [`src/runnables/${name}.ts`]: render("runnable.ts", { name, identifier }),
      [`test/${name}.runnable.test.ts`]: render("running.test.ts", { name, title: name, expectation }),
    },
    wiring: {
      imports: [{ name: identifier, from: `./runnables/${name}.ts` }],
      statements: (manager) => [`${manager}.add(${identifier});`],
    },
  };
}
