import { defineKind, isDnsLabel } from "@keelson/api";
import { crdOf } from "@keelson/manifests";
import { UsageError } from "../command.ts";

/** The names of a new kind. */
export interface KindNames {
  readonly Kind: string;
  readonly group: string;
  readonly version: string;
}

/** What the generated files import, and what JavaScript does not let a module shadow. */
const takenKinds = ["ConfigMap", "WebhookServer", "Infinity", "NaN"];

const reserved = new Set(
  `arguments await break case catch class const continue ctx debugger default delete do else enum eval export extends
  false finally for function if implements import in instanceof interface let message new null package private protected
  public return static super switch this throw true try typeof undefined var void while with yield`.split(/\s+/),
);

/** `HTTPRoute` as `http-route`. */
export function kebab(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])/g, "$1-$2")
    .replace(/([A-Z])([A-Z][a-z])/g, "$1-$2")
    .toLowerCase();
}

/** `http-route` as `httpRoute`. */
export function camel(name: string): string {
  return name.replace(/-+(.)/g, (_match, letter: string) => letter.toUpperCase());
}

/** `http-route` as `HttpRoute`. */
export function pascal(name: string): string {
  return camel(`-${name}`);
}

/** What to call an object of a kind in code. */
export function variableFor(kind: string): string {
  const name = camel(kebab(kind));
  return reserved.has(name) ? "object" : name;
}

function cleaned(name: string): string {
  return kebab(name)
    .replace(/[^a-z\d]+/g, "-")
    .replace(/^[^a-z]+|-$/g, "");
}

/** Refuses a name that cannot begin both the names of Kubernetes objects and an identifier. */
export function checkName(what: string, name: string, limit: number, flag = ""): void {
  if (isDnsLabel(name) && /^[a-z]/.test(name) && name.length <= limit) return;
  const better = cleaned(name);
  const advice = better && better.length <= limit ? ` Try ${flag}${better}.` : flag && ` Give ${flag}NAME.`;
  throw new UsageError(
    `${JSON.stringify(name)} cannot name ${what}: use up to ${limit} lower-case letters, digits and dashes, beginning with a letter.${advice}`,
  );
}

/** Refuses a kind that Kubernetes or TypeScript would. */
export function checkKind({ Kind, group, version }: KindNames): void {
  if (!/^[A-Z][A-Za-z\d]*$/.test(Kind)) {
    const better = pascal(cleaned(Kind));
    throw new UsageError(
      `${JSON.stringify(Kind)} cannot name a kind: use letters and digits, beginning with a capital.${better && ` Try ${better}.`}`,
    );
  }
  if (takenKinds.includes(Kind))
    throw new UsageError(`${Kind} cannot name a kind, since the code needs that name for something else.`);
  try {
    crdOf(defineKind({ group, version, kind: Kind }));
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
  checkName("its controller", kebab(Kind), 63);
}
