// The build makes this the first import of each entry point, so that it fails before a dependency does so obscurely.
import { tooOld } from "./node-version.js";

if (tooOld) throw Object.assign(new Error(tooOld), { stack: tooOld });
