import type { InputOf } from "keelson";
import type { RoleBinding } from "keelson/kinds";

type Binding = Pick<InputOf<typeof RoleBinding>, "roleRef" | "subjects">;

const apiGroup = "rbac.authorization.k8s.io";

export const view = ["get", "list", "watch"];

export function grantToAccount(clusterRole: string, namespace: string, name: string): Binding {
  return {
    roleRef: { apiGroup, kind: "ClusterRole", name: clusterRole },
    subjects: [{ kind: "ServiceAccount", namespace, name }],
  };
}

export function grantToGroups(role: string, groups: string[]): Binding {
  return {
    roleRef: { apiGroup, kind: "Role", name: role },
    subjects: groups.map((name) => ({ apiGroup, kind: "Group", name })),
  };
}
