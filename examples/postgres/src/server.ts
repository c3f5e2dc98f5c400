// All that is said to PostgreSQL. A name from a spec reaches it only as a parameter, or through `escapeIdentifier`.
import { createHash, createHmac, pbkdf2Sync, randomBytes } from "node:crypto";
import { Socket } from "node:net";
import { waiting } from "keelson";
import type { Outcome } from "keelson";
import { Client, DatabaseError, escapeIdentifier, escapeLiteral } from "pg";
import type { ClientConfig } from "pg";

/** What the Secrets hold, the administrator's included. */
export type Login = Record<"host" | "port" | "username" | "password", string> & { database?: string };

/** A role or a database as it should be. `mark` names its object, and is kept as its comment. */
interface Wanted {
  readonly name: string;
  readonly mark: string;
  readonly connectionLimit: number;
}

type WantedRole = Wanted & { readonly password: string };
type WantedDatabase = Wanted & { readonly owner: string };

/** What the server has of a name. */
export interface Found {
  readonly mark: string | null;
  readonly upToDate: boolean;
}

interface FoundDatabase extends Found {
  /** Its name on the server: the wanted one, or until its first update that of `draftName`. */
  readonly name: string;
  /** It is as `createDatabase` left it for this object, so nobody has ever been able to put data in it. */
  readonly draft: boolean;
  /**
   * It has this object's seal, and no other object's mark. Its owner can replace the comment. The seal is a setting of
   * an administrator's role in that database, which only an administrator can write.
   */
  readonly sealed: boolean;
  /** The other roles to which its owner has granted something on it. */
  readonly guests: readonly string[];
}

/** A server, as its administrator. Each call has a connection of its own, which its signal breaks. */
export class Server {
  readonly address: Pick<Login, "host" | "port">;
  readonly #admin: Login;

  constructor(admin: Login) {
    this.address = { host: admin.host, port: admin.port };
    this.#admin = admin;
  }

  async role({ name, connectionLimit, password }: WantedRole, signal: AbortSignal): Promise<Found | undefined> {
    const [found] = await this.#query<Found>(
      signal,
      `SELECT shobj_description(oid, 'pg_authid') AS mark,
              rolcanlogin AND rolconnlimit = $2 AND coalesce(rolvaliduntil, 'infinity') = 'infinity' AS "upToDate"
       FROM pg_roles WHERE rolname = $1`,
      [name, connectionLimit],
    );
    return found && { ...found, upToDate: found.upToDate && (await this.#accepts(name, password, signal)) };
  }

  /** Statements that are sent together are one transaction, so no role is ever without its mark. */
  createRole(role: WantedRole, signal: AbortSignal): Promise<Outcome | undefined> {
    // An administrator who is no superuser must be a member, to give the role a database.
    return this.#run(signal, `CREATE ROLE ${escapeIdentifier(role.name)} ROLE CURRENT_USER; ${alterRole(role)}`);
  }

  updateRole(role: WantedRole, signal: AbortSignal): Promise<Outcome | undefined> {
    return this.#run(signal, alterRole(role));
  }

  dropRole(name: string, signal: AbortSignal): Promise<Outcome | undefined> {
    return this.#run(signal, `DROP ROLE IF EXISTS ${escapeIdentifier(name)}`);
  }

  async database(wanted: WantedDatabase, signal: AbortSignal): Promise<FoundDatabase | undefined> {
    const [found] = await this.#query<FoundDatabase>(
      signal,
      `SELECT mark, datname AS name, datname = $5 AS draft,
              seal AND coalesce(mark, '') NOT LIKE 'keelson %' AS sealed, guests,
              mark IS NOT DISTINCT FROM $2 AND seal AND owner = $3 AND datconnlimit = $4 AND datallowconn
              AND NOT has_database_privilege('public', oid, 'CONNECT') AND cardinality(guests) = 0
              AND has_database_privilege(datdba, oid, 'CONNECT') AS "upToDate"
       FROM pg_database, shobj_description(oid, 'pg_database') AS mark, pg_get_userbyid(datdba) AS owner,
            LATERAL (SELECT ARRAY(SELECT DISTINCT pg_get_userbyid(grantee)::text FROM aclexplode(datacl)
                                  WHERE grantee NOT IN (0, datdba) AND grantor = datdba) AS guests) AS acl,
            LATERAL (SELECT EXISTS (SELECT FROM pg_db_role_setting JOIN pg_roles ON pg_roles.oid = setrole
                                    WHERE setdatabase = pg_database.oid AND (rolsuper OR rolcreaterole)
                                    AND 'application_name=' || $5::text = ANY (setconfig)) AS seal) AS settings
       WHERE datname IN ($1, $5) ORDER BY mark IS NOT DISTINCT FROM $2 DESC, draft DESC`,
      [wanted.name, wanted.mark, wanted.owner, wanted.connectionLimit, draftName(wanted)],
    );
    return found;
  }

  /**
   * CREATE DATABASE cannot be in a transaction, and a database without its mark could be claimed by another object. So it
   * is made under a name of this object's own, and the first update renames and marks it in one transaction.
   */
  createDatabase(wanted: WantedDatabase, signal: AbortSignal): Promise<Outcome | undefined> {
    // Any role may connect to template1, and so hold up its copying or leave something in the copies.
    const database = escapeIdentifier(draftName(wanted));
    return this.#run(signal, `CREATE DATABASE ${database} TEMPLATE template0 ALLOW_CONNECTIONS false`);
  }

  updateDatabase(
    wanted: WantedDatabase,
    { name, draft, guests }: FoundDatabase,
    signal: AbortSignal,
  ): Promise<Outcome | undefined> {
    const [database, role] = [wanted.name, wanted.owner].map(escapeIdentifier);
    return this.#run(
      signal,
      `${draft ? `ALTER DATABASE ${escapeIdentifier(name)} RENAME TO ${database};` : ""}
       ALTER DATABASE ${database} OWNER TO ${role};
       ALTER DATABASE ${database} ALLOW_CONNECTIONS true CONNECTION LIMIT ${wanted.connectionLimit};
       REVOKE ALL ON DATABASE ${database} FROM ${["PUBLIC", ...guests.map(escapeIdentifier)].join(", ")} CASCADE;
       GRANT ALL ON DATABASE ${database} TO ${role};
       ALTER ROLE CURRENT_USER IN DATABASE ${database} SET application_name = ${escapeLiteral(draftName(wanted))};
       COMMENT ON DATABASE ${database} IS ${escapeLiteral(wanted.mark)}`,
    );
  }

  dropDatabase(name: string, signal: AbortSignal): Promise<Outcome | undefined> {
    return this.#run(signal, `DROP DATABASE IF EXISTS ${escapeIdentifier(name)} WITH (FORCE)`);
  }

  /** Only a superuser can read a password's hash, so this logs in. */
  async #accepts(user: string, password: string, signal: AbortSignal): Promise<boolean> {
    try {
      await this.#query(signal, "SELECT", [], { user, password });
    } catch (error) {
      if (!(error instanceof DatabaseError)) throw error;
      // Any other refusal, such as a limit on connections, is not about the password.
      return error.code !== "28P01";
    }
    return true;
  }

  /** Gives an outcome for the refusals that a tenant can mend. */
  async #run(signal: AbortSignal, sql: string): Promise<Outcome | undefined> {
    try {
      await this.#query(signal, sql);
      return undefined;
    } catch (error) {
      const { code, message } = error as DatabaseError;
      if (code === "2BP01")
        return waiting("InUse", `${message}. Delete its databases first, or set deletionPolicy to Retain`);
      if (code === "42710" || code === "42P04" || code === "42939") return waiting("NameTaken", message);
      throw error;
    }
  }

  async #query<Row extends object>(
    signal: AbortSignal,
    sql: string,
    values?: unknown[],
    as?: ClientConfig,
  ): Promise<Row[]> {
    const { host, port, username: user, password, database = "postgres" } = this.#admin;
    signal.throwIfAborted();
    const stream = (): Socket => new Socket({ signal });
    // The server gives up before the step does, so no statement takes effect after its deadline.
    const client = new Client({
      host,
      port: Number(port),
      user,
      password,
      database,
      stream,
      statement_timeout: 50_000,
      // Before PostgreSQL 15 any role may put a function in `public`, which would run in place of a built-in one.
      options: "-c search_path=pg_catalog",
      ...as,
    });
    // A broken connection also fails the call that is under way.
    client.on("error", () => {});
    try {
      await client.connect();
      return (await client.query<Row>(sql, values)).rows;
    } finally {
      await client.end();
    }
  }
}

/** Only this object can come upon this name, since no spec may choose one that begins so. */
function draftName({ name, mark }: Wanted): string {
  return `keelson-${createHash("sha256").update(`${mark} ${name}`).digest("hex").slice(0, 40)}`;
}

function alterRole({ name, mark, connectionLimit, password }: WantedRole): string {
  const role = escapeIdentifier(name);
  return `ALTER ROLE ${role} LOGIN CONNECTION LIMIT ${connectionLimit} VALID UNTIL 'infinity' PASSWORD ${escapeLiteral(scram(password))};
          COMMENT ON ROLE ${role} IS ${escapeLiteral(mark)}`;
}

/** A password as the server stores it (RFC 5803), so that the password itself is in no statement and no log. */
function scram(password: string): string {
  const salt = randomBytes(16);
  const salted = pbkdf2Sync(password.normalize("NFKC"), salt, 4096, 32, "sha256");
  const key = (name: string): Buffer => createHmac("sha256", salted).update(name).digest();
  const stored = createHash("sha256").update(key("Client Key")).digest("base64");
  return `SCRAM-SHA-256$4096:${salt.toString("base64")}$${stored}:${key("Server Key").toString("base64")}`;
}
