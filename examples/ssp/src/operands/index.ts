import { dataSources } from "./data-sources.ts";
import { metrics } from "./metrics.ts";
import { nodeLabeler } from "./node-labeler.ts";
import { commonTemplates } from "./templates.ts";
import { templateValidator } from "./validator.ts";

/** In the order in which they are installed. */
export const operands = [metrics, templateValidator, commonTemplates, dataSources, nodeLabeler];
