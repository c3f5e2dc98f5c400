import { defineOperator } from "keelson";
import { databases, roles } from "./controllers.ts";
import { Database, Role } from "./kinds.ts";

export default defineOperator({
  name: "postgres-operator",
  installs: [Role, Database],
  setup(manager) {
    manager.add(roles);
    manager.add(databases);
  },
});
