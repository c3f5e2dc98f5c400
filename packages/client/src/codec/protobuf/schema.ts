// Reads the generated table. A line of it is a message's name and then its fields, in the order of its JSON:
//
//   NUMBER:NAME:TYPE   The type may begin with [] or {}, for a list or a map. Without a name, the field is inline.
//   NAME?              JSON leaves the field out when it is zero.
//   NAME!              JSON has null when the field is not set.
//   kind               JSON has `kind` and `apiVersion` here, which protobuf leaves out.
//   union              The message's JSON is that of the last of its fields that is set.
//   …@29-33            Only Kubernetes 1.29 to 1.33 have the field so.
import { Shape, type Slot } from "./shapes.ts";
import { table } from "./table.generated.ts";
import { delimited, varint } from "./wire.ts";

const scalarTypes = [
  "string",
  "bool",
  "int",
  "double",
  "bytes",
  "time",
  "microtime",
  "quantity",
  "intorstring",
  "json",
  "strings",
] as const;

/** One field of a message. */
export interface Field {
  /** Above 0, and unique in its schema. */
  readonly id: number;
  readonly tag: number;
  readonly form: "single" | "list" | "map" | "inline";
  readonly type: (typeof scalarTypes)[number] | "message";
  readonly omitZero: boolean;
  readonly isManagedFields: boolean;
  /** Its place among the keys of the object. */
  readonly slot: number;
  /** Of an inline field: the fields that it adds to the object. */
  readonly fields: Fields;
  /** Looks its message up, for `message` to keep. */
  readonly resolve: () => Message;
  message: Message | undefined;
  /** How often in a row the memo has not had its value. */
  misses: number;
}

/** Fields by their numbers. */
export type Fields = readonly (Field | undefined)[];

/** One Go struct. */
export interface Message {
  readonly fields: Fields;
  /** The shape of an object with no fields set. */
  readonly shape: Shape;
  readonly isUnion: boolean;
}

/** The messages of one release of Kubernetes. Each is built when some object first has it. */
export class Schema {
  readonly #minor: number;
  readonly #messages = new Map<string, Message>();
  #lastId = 0;

  constructor(minor: number) {
    this.#minor = minor;
  }

  /** A kind's message, if the release has that kind. */
  kind(apiVersion: string, kind: string): Message | undefined {
    return wordsOf(apiVersion, kind, this.#minor).includes("kind") ? this.message(apiVersion, kind) : undefined;
  }

  message(apiVersion: string, name: string): Message {
    const key = `${apiVersion}.${name}`;
    let message = this.#messages.get(key);
    if (!message) {
      const words = wordsOf(apiVersion, name, this.#minor);
      const slots: Slot[] = [];
      if (words.includes("kind")) slots.push({ name: "kind", unset: name }, { name: "apiVersion", unset: apiVersion });
      const fields = this.#fields(apiVersion, words, slots);
      message = { fields, shape: Shape.empty(slots), isUnion: words.includes("union") };
      this.#messages.set(key, message);
    }
    return message;
  }

  /** Adds the fields' keys to `slots`. */
  #fields(apiVersion: string, words: string[], slots: Slot[]): Fields {
    const fields: (Field | undefined)[] = [];
    for (const word of words) {
      const parts = /^(\d+):([^:?!]*)([?!]?):(\[\]|\{\}|)(?:(.+)\.)?(\w+)$/.exec(word);
      if (!parts) continue;
      const [, digits, name, mark, prefix, home = apiVersion, typeName = ""] = parts;
      const number = Number(digits);
      const type = scalarTypes.find((each) => each === typeName) ?? "message";
      const isVarint = prefix !== "{}" && (type === "int" || type === "bool");
      while (fields.length < number) fields.push(undefined);
      fields[number] = {
        id: ++this.#lastId,
        tag: isVarint ? varint(number) : type === "double" && prefix !== "{}" ? varint(number) | 1 : delimited(number),
        form: !name ? "inline" : prefix === "[]" ? "list" : prefix === "{}" ? "map" : "single",
        type,
        omitZero: mark === "?",
        isManagedFields: name === "managedFields",
        slot: name ? slots.push({ name, unset: mark === "!" ? null : undefined }) - 1 : -1,
        fields: name ? [] : this.#fields(home, wordsOf(home, typeName, this.#minor), slots),
        resolve: () => this.message(home, typeName),
        message: undefined,
        misses: 0,
      };
    }
    return fields;
  }
}

/** The words of a message's line that hold for a release. */
export function wordsOf(apiVersion: string, name: string, minor: number): string[] {
  const lines = Object.hasOwn(table, apiVersion) ? table[apiVersion]! : "";
  const at = lines.indexOf(`\n${name} `);
  if (at < 0) return [];
  const words = lines.slice(at + name.length + 2, lines.indexOf("\n", at + 1)).split(" ");
  return words.flatMap((word) => {
    const [text = "", range] = word.split("@");
    const [since = minor, until = minor] = range?.split("-").map(Number) ?? [];
    return text && since <= minor && minor <= until ? text : [];
  });
}
