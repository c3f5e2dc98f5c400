import { isUtf8 } from "node:buffer";
import { hidden } from "./redact.ts";

/** Keys whose values are hidden however short or plain they are. */
const credentialKey = /pass|pwd|secret|token|key|credential|auth|pin/i;
/** Keys whose value, if it is one word or number, is a setting that messages have every reason to name. */
const settingKey =
  /(?:user(?:name)?|login|host|port|database|db|name(?:space)?|type|provider|driver|scheme|protocol|mode|level|env(?:ironment)?|region)$/i;
const trivial = /^(?:true|false|null|none|default|enabled|disabled|required?|redacted)$/i;

const shortest = { credential: 4, other: 6 };
/** A shorter value counts only where it stands alone, not inside another word or number. */
const distinctive = 8;

/** The credentials inside a value that is a URL, a connection string or a file of settings. */
const innerCredential =
  /:\/\/[^\s/:@]*:([^\s/]+)@|(?:pass(?:w(?:or)?d|phrase)?|pwd|secret|token|key|auth|key-data)["']?[ \t]*[:=][ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"',;&]+))/gi;

/** The values of some Secrets, to be found in text in any of the forms in which programs pass them on. */
export class SecretValues {
  readonly #public: ReadonlySet<string | undefined>;
  /** Those whose forms have not been worked out, since no text so far was long enough to hold them. */
  #waiting: Buffer[] = [];
  /** Likewise for their escaped forms, which cost the most, until a text has an escape. */
  #unescaped: Buffer[] = [];
  readonly #forms = new Set<string>();

  /** A value that equals one of `names` is no secret. */
  constructor(names: readonly (string | undefined)[]) {
    this.#public = new Set(names);
  }

  add(key: string, value: Buffer): void {
    if (!isUtf8(value)) {
      if (value.length >= shortest.credential) this.#waiting.push(value);
      return;
    }
    const text = value.toString();
    const bare = text.trim();
    const credential = credentialKey.test(key);
    if (!credential && settingKey.test(key) && /^(?:[a-z]+|\d+)$/i.test(bare)) return;
    if (!this.#counts(bare, credential ? shortest.credential : shortest.other)) return;
    this.#waiting.push(value);
    if (bare !== text) this.#waiting.push(Buffer.from(bare));

    for (const line of bare.includes("\n") ? bare.split("\n") : []) {
      if (this.#counts(line.trim(), distinctive) && !line.startsWith("-----")) this.#forms.add(line.trim());
    }
    for (const match of bare.matchAll(innerCredential)) {
      const inner = match.slice(1).find(Boolean)!;
      if (!this.#counts(inner, shortest.credential)) continue;
      this.#waiting.push(Buffer.from(inner));
      if (match[1]?.includes("%")) this.#waiting.push(Buffer.from(new URLSearchParams(`v=${inner}`).get("v")!));
    }
  }

  /** The text without the values. Where two overlap, nothing of either stays. */
  redact(text: string): string {
    if (text.length < shortest.credential) return text;
    this.#waiting = this.#waiting.filter((value) => {
      // A character takes at most three bytes for each of its UTF-16 units.
      if (value.length > 3 * text.length) return true;
      for (const form of formsOf(value)) this.#forms.add(form);
      this.#unescaped.push(value);
      return false;
    });
    if (/[%+\\]/.test(text)) {
      for (const value of this.#unescaped) for (const form of escapedFormsOf(value)) this.#forms.add(form);
      this.#unescaped = [];
    }
    const spans: [start: number, end: number][] = [];
    for (const form of this.#forms) {
      for (let at = text.indexOf(form); at >= 0; at = text.indexOf(form, at + 1)) {
        const end = at + form.length;
        if (form.length >= distinctive || standsAlone(text, at, end)) spans.push([at, end]);
      }
    }
    let [clean, done] = ["", 0];
    for (const [start, end] of spans.sort((a, b) => a[0] - b[0])) {
      if (start >= done) clean += text.slice(done, start) + hidden;
      done = Math.max(done, end);
    }
    return clean + text.slice(done);
  }

  #counts(text: string, least: number): boolean {
    return text.length >= least && !trivial.test(text) && !this.#public.has(text);
  }
}

function standsAlone(text: string, start: number, end: number): boolean {
  const word = /[a-z\d]/i;
  // An escape such as %3A or \n ends in a letter or digit, and still parts two words.
  const escaped = /%[\da-f]{2}$|\\[nrt]$/i.test(text.slice(Math.max(0, start - 3), start));
  return (escaped || !word.test(text[start - 1] ?? "")) && !word.test(text[end] ?? "");
}

function formsOf(value: Buffer): string[] {
  const base64 = [value.toString("base64"), value.toString("base64url")];
  // Inside longer base64, as in a Basic header, a value begins at one of three offsets.
  for (const skip of [0, 1, 2]) {
    const whole = value.subarray(skip, value.length - ((value.length - skip) % 3));
    if (whole.length >= 6) base64.push(whole.toString("base64"), whole.toString("base64url"));
  }
  return [value.toString(), ...base64, value.toString("hex")];
}

function escapedFormsOf(value: Buffer): string[] {
  const text = value.toString();
  const forms = [encodeURIComponent(value.toString("base64"))];
  if (/^[\w.-]*$/.test(text)) return forms;

  const json = (plain: string): string => JSON.stringify(plain).slice(1, -1);
  const coded = (char: string, radix: string, digits: number): string =>
    radix + char.charCodeAt(0).toString(16).padStart(digits, "0");
  const inUrls = [
    encodeURIComponent(text),
    encodeURIComponent(text).replace(/[!'()*]/g, (char) => coded(char, "%", 2).toUpperCase()),
    encodeURI(text),
    new URLSearchParams({ v: text }).toString().slice(2),
    Object.assign(new URL("http://host"), { password: text }).password,
  ];
  return [
    ...forms,
    ...inUrls,
    ...inUrls.map((form) => form.replace(/%[\dA-F]{2}/g, (escape) => escape.toLowerCase())),
    json(text),
    json(json(text)),
    // As Go, Python and `util.inspect` quote it.
    json(text).replace(/[<>&]/g, (char) => coded(char, "\\u", 4)),
    json(text).replace(/[\u0080-\uffff]/g, (char) => coded(char, "\\u", 4)),
    json(text).replaceAll('\\"', '"'),
  ];
}
