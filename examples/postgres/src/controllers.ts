import { controller, findCondition, formatKey, generatedSecret, runJob, waiting } from "keelson";
import { CronJob, Job, Secret } from "keelson/kinds";
import { backupCronJob, migrationJob } from "./jobs.ts";
import { Database, Role } from "./kinds.ts";
import { adminSecret, loginOf, serverOf } from "./secrets.ts";
import { Server } from "./server.ts";

const policy = { retain: ({ spec }: Role | Database) => spec.deletionPolicy === "Retain", lag: 0 };

export const roles = controller("role")
  .for(Role)
  .reads(Secret, adminSecret)
  .owns(Secret)
  .reports("Ready")
  .manage({ name: "role", ...policy }, async ({ metadata, spec }, ctx) => {
    const server = await serverOf(ctx);
    if (!(server instanceof Server)) return server;
    const secret = `${metadata.name}-role`;
    const { password } = await generatedSecret(ctx, {
      metadata: { name: secret },
      keys: ["password"],
      stringData: () => ({ ...server.address, username: spec.name }),
      rotation: spec.rotation,
      regenerate: true,
    });
    const role = { ...spec, password, mark: `keelson Role ${formatKey(metadata)}` };
    return {
      id: spec.name,
      observe: ({ signal }) => server.role(role, signal),
      isOurs: ({ mark }) => mark === role.mark,
      create: ({ signal }) => server.createRole(role, signal),
      upToDate: ({ upToDate }) => upToDate,
      update: ({ signal }) => server.updateRole(role, signal),
      delete: ({ signal }) => server.dropRole(spec.name, signal),
      ready: () => void (ctx.status.secret = secret),
    };
  });

export const databases = controller("database")
  .for(Database)
  .reads(Role)
  .reads(Secret, adminSecret)
  .owns([Secret, CronJob, Job])
  .reports("Ready")
  .manage({ name: "database", ...policy }, async ({ metadata: { namespace, name, deletionTimestamp }, spec }, ctx) => {
    const server = await serverOf(ctx);
    if (!(server instanceof Server)) return server;
    const key = { namespace, ...spec.owner };
    const role = await ctx.get(Role, key);
    const allowed = key.namespace === namespace || role?.spec.allowedNamespaces.includes(namespace);
    const isReady = allowed && findCondition(role?.status?.conditions, "Ready")?.status === "True";
    const login = isReady ? loginOf(await ctx.get(Secret, { ...key, name: `${key.name}-role` })) : undefined;
    if (!login && !deletionTimestamp) {
      return waiting("OwnerUnavailable", `The Role ${formatKey(key)} must exist, be ready and allow ${namespace}`);
    }
    const database = { ...spec, owner: login ? role!.spec.name : "", mark: `keelson Database ${namespace}/${name}` };
    return {
      id: spec.name,
      observe: ({ signal }) => server.database(database, signal),
      isOurs: ({ mark, draft, sealed }) => mark === database.mark || draft || sealed,
      create: ({ signal }) => server.createDatabase(database, signal),
      upToDate: ({ upToDate }) => upToDate,
      update: ({ signal }, found) => server.updateDatabase(database, found, signal),
      delete: ({ signal }, found) => server.dropDatabase(found.name, signal),
      async ready() {
        const secret = (ctx.status.secret = `${name}-database`);
        await ctx.apply(Secret, { metadata: { name: secret }, stringData: { ...login!, database: spec.name } });
        if (spec.backup) await ctx.apply(CronJob, backupCronJob(name, secret, spec.backup));
        await ctx.prune(CronJob);
        return spec.migration && runJob(ctx, migrationJob(name, secret, spec.migration), { input: spec.migration });
      },
    };
  });
