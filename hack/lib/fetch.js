// usage: node fetch.js URL FILE. For a machine with neither curl nor wget; it runs on Node 18.
import { writeFile } from "node:fs/promises";

const [url, file] = process.argv.slice(2);
const response = await fetch(url).catch(() => undefined);
if (response?.ok) await writeFile(file, response.body);
else process.exitCode = 1;
