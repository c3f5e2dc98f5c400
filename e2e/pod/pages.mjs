// Stands in for nginx in a Site's Pods.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";

createServer((_, response) => response.end(readFileSync("/usr/share/nginx/html/index.html"))).listen(80);
process.once("SIGTERM", () => process.exit());
