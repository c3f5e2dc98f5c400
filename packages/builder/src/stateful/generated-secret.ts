import { randomBytes } from "node:crypto";
import { developerError, isFields } from "@keelson/api";
import type { InputMeta } from "@keelson/api";
import { Secret } from "@keelson/api/kinds";
import type { Context, Owns } from "../types/context.ts";
import { noteAnnotation, notedAsAnnotation } from "../types/marks.ts";
import { operatorFault, WaitingError } from "../types/outcome.ts";

/** On the Secret, since that changes together with the values. */
const rotationAnnotation = "keelson.dev/rotation";

/** A Secret whose values are made once. */
export interface GeneratedSecret<Key extends string> {
  /** The Secret's name, and any labels and annotations. */
  readonly metadata: InputMeta & { readonly name: string };
  /** The Secret's type, such as `kubernetes.io/basic-auth`. */
  readonly type?: string;
  /** The keys whose values are generated. */
  readonly keys: readonly Key[];
  /** Makes their values, and is called only when one is needed. By default each is 40 random hex digits. */
  generate?(this: void): Record<Key, string> | Promise<Record<Key, string>>;
  /** Further keys of the Secret. Each reconcile sets these anew, as `ctx.apply` does. */
  stringData?(this: void, generated: Record<Key, string>): Record<string, string>;
  /** The values are generated anew each time that this changes to another text. */
  readonly rotation?: string;
  /** Generates new values if someone deletes the Secret. Set it only if all that uses them can cope with new ones. */
  readonly regenerate?: boolean;
}

/** The owner's note that the values were made. */
interface Made {
  /** The owner's uid when the Secret was last seen. With another, the owner has been restored since. */
  readonly uid: string;
  readonly keys: readonly string[];
  readonly rotation?: string;
}

/**
 * Applies a Secret whose values are generated once, and gives them. They change only with `rotation`. If they are
 * missing after a restore, or were deleted, the reconcile ends as `waiting("SecretLost")` until they are back.
 *
 * @example
 * ```ts
 * const { password } = await generatedSecret(ctx, { metadata: { name: "login" }, keys: ["password"] });
 * ```
 */
export async function generatedSecret<Key extends string>(
  ctx: Context<Owns<typeof Secret>>,
  secret: GeneratedSecret<Key>,
): Promise<Record<Key, string>> {
  const { metadata, type, keys } = secret;
  const { owner } = ctx;
  if (!owner && !secret.regenerate) {
    const message =
      `generatedSecret cannot tell a new Secret ${metadata.name} from a lost one without an object to keep a note on. ` +
      "Start the chain with .for(Kind), or accept new values after a loss with `regenerate: true`";
    throw developerError(new TypeError(message), operatorFault);
  }
  const note = `secret-${[metadata.namespace, metadata.name].filter(Boolean).join(".")}`;
  const stored = await ctx.get(Secret, metadata);
  const made = madeOf(owner && (await ctx.recall(note)));
  const marks = stored?.metadata.annotations;
  // Values that other code made are taken to be those of today's rotation.
  const inherited = stored && !made && marks?.[notedAsAnnotation] === undefined;
  const current =
    marks?.[rotationAnnotation] ?? made?.rotation ?? (inherited ? secret.rotation || undefined : undefined);
  const rotation = secret.rotation || current;
  const terminating = owner?.metadata.deletionTimestamp !== undefined;
  const kept = rotation === current || terminating ? (stored?.data ?? {}) : {};

  const missing = keys.filter((key) => !Object.hasOwn(kept, key));
  const lost = rotation === current && missing.some((key) => made?.keys.includes(key));
  if (lost && !terminating && !(secret.regenerate && made!.uid === owner!.metadata.uid)) {
    throw new WaitingError(
      "SecretLost",
      `What was generated for the Secret ${metadata.name} is missing. Restore that Secret, ` +
        `or to get new values remove this object's annotation ${noteAnnotation(note)}`,
    );
  }
  const fresh = missing.length > 0 ? await generate(secret) : undefined;
  const data = Object.fromEntries(
    keys.map((key) => [key, missing.includes(key) ? Buffer.from(fresh![key]).toString("base64") : kept[key]!]),
  );
  const decoded = keys.map((key) => [key, Buffer.from(data[key]!, "base64").toString()]);
  const values = Object.fromEntries(decoded) as Record<Key, string>;
  // The Secret is about to go too, and its namespace may accept nothing new.
  if (terminating) return values;

  const annotations = {
    ...metadata.annotations,
    [notedAsAnnotation]: note,
    ...(rotation !== undefined && { [rotationAnnotation]: rotation }),
  };
  const stringData = secret.stringData?.(values);
  await ctx.apply(Secret, { metadata: { ...metadata, annotations }, type, data, stringData });
  // After the Secret, so that no note tells of values that were never stored, and before anyone can use them.
  if (owner) await ctx.remember(note, { uid: owner.metadata.uid, keys, rotation } satisfies Made);
  return values;
}

async function generate<Key extends string>({
  keys,
  generate: own,
}: GeneratedSecret<Key>): Promise<Record<Key, string>> {
  const values = (await own?.()) ?? Object.fromEntries(keys.map((key) => [key, randomBytes(20).toString("hex")]));
  const unset = keys.find((key) => typeof (values as Record<string, unknown>)[key] !== "string");
  if (unset === undefined) return values as Record<Key, string>;
  throw developerError(new TypeError(`\`generate\` must give a string for the key ${unset}`), operatorFault);
}

function madeOf(note: unknown): Made | undefined {
  return isFields(note) && Array.isArray(note.keys) ? (note as unknown as Made) : undefined;
}
