/** What stands in the place of a secret. */
export const hidden = "[redacted]";

/** Matches every JSON line in which `redact` could find something, so that most lines are never parsed. */
export const mayHoldSecrets: RegExp =
  /secret|data\\*":|last-applied|token|passw|pwd=|passphrase|authorization|cookie|bearer|key|eyJ[\w-]{8}|:\/\/[^/\s"]*@|"auth"|credential/i;

const credentialField =
  /(?:token|password|passwd|passphrase|authorization|cookie|(?:private|api|access|secret|client)[-_]?key|key[-_]?data|client[-_]?secret|last-applied-configuration|\.key)$|^(?:auth|credentials?)$/i;
const secretType = /^(?:Opaque$|(?:bootstrap\.)?kubernetes\.io\/|helm\.sh\/)/;

/** Text without private keys, tokens, passwords in URLs and connection strings, or a Secret that was serialized into it. */
export function redactText(text: string): string {
  const clean = text
    .replace(/-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)/g, hidden)
    .replace(/\b(Bearer )(?!(?:token|authentication|authorization|credentials)\b)[\w.~+/=-]{8,}/g, `$1${hidden}`)
    .replace(/(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/g, hidden)
    .replace(/(authorization\\*["']?[:=]\s*\\*["']?Basic )[\w+/=-]+/gi, `$1${hidden}`)
    .replace(/(:\/\/)[^/\s"]+@/g, `$1${hidden}@`)
    .replace(
      /((?:passw(?:or)?d|pwd|token|api[-_]?key|client[-_]?secret)=)(?:'[^'\n]*'|"[^"\n]*"|[^\s"'&;]+)/gi,
      `$1${hidden}`,
    )
    .replace(/((?:passw(?:or)?d|token|api[-_]?key|client[-_]?secret)": ?")(?:[^"\\\n]|\\.)+(?=")/gi, `$1${hidden}`)
    .replace(/(last-applied-configuration\\*"?[:=]\s*\\*["'|]?\s*\{).*/g, `$1${hidden}`);
  // Quoting may be nested to any depth, so the end of the value cannot be told: the rest of the line goes.
  return /"kind\\*":\s*\\*"Secret|"stringData\\*":/.test(clean)
    ? clean.replace(/("(?:data|stringData)\\*":\s*\{)(?:\n[^}]*|.*)/g, `$1${hidden}`)
    : clean;
}

/**
 * A copy without Secrets' values or credentials. A Secret's keys stay. Dates, Maps and whatever has `toJSON` are passed
 * on as they are, so what is published must be parsed JSON.
 */
export function redact(value: unknown, underSecret = false): unknown {
  if (typeof value === "string") return redactText(value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => redact(item, underSecret));
  if (Object.prototype.toString.call(value) !== "[object Object]") return value;
  if (typeof (value as { toJSON?: unknown }).toJSON === "function") return value;
  const { kind, type } = value as { kind?: unknown; type?: unknown };
  // A Secret on its way to the server, or in a list, has no kind.
  const isSecret =
    typeof kind === "string"
      ? kind === "Secret" || kind === "SecretList"
      : underSecret || (typeof type === "string" && secretType.test(type));
  return Object.fromEntries(
    Object.entries(value).map(([key, field]: [string, unknown]) => {
      if (field === undefined) return [key, field];
      if (key === "stringData" || (key === "data" && isSecret)) return [key, keysOnly(field)];
      if (credentialField.test(key) && (typeof field === "string" || typeof field === "object") && field) {
        return [key, hidden];
      }
      return [key, redact(field, isSecret || /secrets?$/i.test(key))];
    }),
  );
}

function keysOnly(data: unknown): unknown {
  if (typeof data !== "object" || data === null) return hidden;
  return Object.fromEntries(Object.keys(data).map((key) => [key, hidden]));
}
