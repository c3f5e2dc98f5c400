// The Jobs of a database. They get its login from its Secret, so no name from a spec is ever part of a command.
import type { InputOf } from "keelson";
import type { Container, CronJob, JobSpec, Volume } from "keelson/kinds";
import type { Database } from "./kinds.ts";

type Spec = Database["spec"];

const variables = {
  PGHOST: "host",
  PGPORT: "port",
  PGUSER: "username",
  PGPASSWORD: "password",
  PGDATABASE: "database",
};

/** A dump gets its name only once it is whole. */
const dump =
  'file="/backup/$0-$(date -u +%Y%m%dT%H%M%SZ).dump"; pg_dump --format=custom --file="$file.part" && mv "$file.part" "$file"';

export function migrationJob(
  name: string,
  secret: string,
  { image, command }: NonNullable<Spec["migration"]>,
): { metadata: { name: string }; spec: JobSpec } {
  // Kubernetes would expand `$(NAME)`, and reads `$$` as `$`.
  const literal = command?.map((word) => word.replaceAll("$", () => "$$"));
  return { metadata: { name: `${name}-migrate` }, spec: jobSpec(secret, { name: "migrate", image, command: literal }) };
}

export function backupCronJob(
  name: string,
  secret: string,
  { schedule, claimName, image }: NonNullable<Spec["backup"]>,
): InputOf<typeof CronJob> {
  const volumeMounts = [{ name: "backup", mountPath: "/backup" }];
  const container = { name: "backup", image, command: ["sh", "-c", dump, name], volumeMounts };
  const spec = jobSpec(secret, container, [{ name: "backup", persistentVolumeClaim: { claimName } }]);
  return {
    metadata: { name: `${name}-backup` },
    spec: { schedule, concurrencyPolicy: "Forbid", jobTemplate: { spec } },
  };
}

function jobSpec(secret: string, container: Container, volumes?: Volume[]): JobSpec {
  const env = Object.entries(variables).map(([name, key]) => ({
    name,
    valueFrom: { secretKeyRef: { name: secret, key } },
  }));
  const containers = [{ ...container, env }];
  return {
    backoffLimit: 2,
    template: { spec: { restartPolicy: "Never", automountServiceAccountToken: false, containers, volumes } },
  };
}
