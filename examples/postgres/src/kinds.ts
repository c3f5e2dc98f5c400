import { defineKind, field, z } from "keelson";
import type { ObjectOf } from "keelson";

const api = { group: "postgres.demo.keelson.dev", version: "v1" } as const;

/** PostgreSQL cuts a longer name short without a word, and so could take it for another. */
const sqlName = field.rule(
  field.rule(
    z
      .string()
      .min(1)
      .max(63)
      // oxlint-disable-next-line no-control-regex -- no name in PostgreSQL can hold one
      .regex(/^[^\x00]*$/),
    { rule: "size(bytes(self)) <= 63", message: "may have 63 bytes" },
  ),
  { rule: "self == oldSelf", message: "cannot be changed" },
);

const common = {
  name: field
    .rule(sqlName, { rule: "!self.startsWith('keelson-')", message: "may not begin with keelson-" })
    .describe("The name in PostgreSQL"),
  connectionLimit: z.int32().min(-1).default(-1).describe("The most connections at once, or -1 for no limit"),
  deletionPolicy: z.enum(["Retain", "Delete"]).default("Retain").describe("Whether it is dropped with this object"),
};

/** The names of its children are longer, and a CronJob's has 52 characters at most. */
const rules = [{ rule: "size(self.metadata.name) <= 45", message: "metadata.name may have 45 characters" }];

const status = z.object({ secret: z.string().optional().describe("The Secret that holds the login") });

const columns = [{ name: "Secret", type: "string", jsonPath: ".status.secret" }] as const;

export const Role = defineKind({
  ...api,
  kind: "Role",
  shortNames: ["pgrole"],
  description: "A PostgreSQL role that can log in, with a generated password",
  spec: z.object({
    ...common,
    rotation: z
      .string()
      .max(100)
      .optional()
      .describe("Change this, for example to today's date, to get a new password"),
    allowedNamespaces: z.array(z.string()).default([]).describe("Other namespaces whose Databases it may own"),
  }),
  status,
  columns,
  rules,
});
export type Role = ObjectOf<typeof Role>;

export const Database = defineKind({
  ...api,
  kind: "Database",
  shortNames: ["pgdb"],
  description: "A PostgreSQL database, to which only its owner may connect",
  spec: z.object({
    ...common,
    owner: z
      .object({
        name: z.string().regex(/^[a-z0-9][a-z0-9.-]*$/),
        namespace: z
          .string()
          .regex(/^[a-z0-9][a-z0-9-]*$/)
          .optional(),
      })
      .describe("The Role that owns it, by default in this namespace"),
    backup: z
      .object({
        schedule: z.string().describe("In cron's format"),
        claimName: z.string().describe("The PersistentVolumeClaim that takes the dumps"),
        image: z.string().default("postgres:17").describe("An image with pg_dump"),
      })
      .optional(),
    migration: z
      .object({ image: z.string(), command: z.array(z.string()).optional() })
      .optional()
      .describe("Runs once for each image and command, with the login in PGHOST, PGUSER and so on"),
  }),
  status,
  columns,
  rules,
});
export type Database = ObjectOf<typeof Database>;
