import { controller, findCondition, waiting } from "keelson";
import type { InputOf, Runnable } from "keelson";
import { Deployment, Service } from "keelson/kinds";
import { searchFor } from "../algorithms.ts";
import { algorithmImage, type Init, type RuntimeStore } from "../config.ts";
import { Experiment, experimentLabel, seedAnnotation, Suggestion } from "../kinds.ts";
import { lostOutcome, recordOutcome } from "../outcome.ts";
import { begin, finish, holds, mark } from "../progress.ts";

const port = { name: "suggestion-api", number: 6789 };

/** Runs each Suggestion's algorithm, and hands out as many assignments as are requested. */
export function suggestionController(init: Init, runtime: RuntimeStore): Runnable {
  return controller("suggestion", { finalizer: false })
    .for(Suggestion)
    .owns(Deployment, { labelSelector: experimentLabel })
    .owns(Service, { labelSelector: experimentLabel })
    .reads(Experiment)
    .writes(Suggestion, ["patch"])
    .reports()
    .reconcile(async (suggestion, ctx) => {
      Object.assign(ctx.status, lostOutcome(suggestion));
      begin(ctx, "Suggestion");
      if (holds(ctx.status, "Succeeded")) {
        await ctx.patch(Suggestion, suggestion, recordOutcome);
        await ctx.prune(Deployment);
        await ctx.prune(Service);
        return;
      }

      const { algorithmName } = suggestion.spec.algorithm;
      const image = algorithmImage(runtime, algorithmName);
      if (!image) throw new Error(`The algorithm ${algorithmName} has no image. Add it to ConfigMap katib-config`);
      await ctx.apply(Service, serviceFor(suggestion));
      const { status } = await ctx.apply(Deployment, deploymentFor(suggestion, image, init));
      if (findCondition(status?.conditions, "Available")?.status !== "True") {
        mark(ctx, "DeploymentReady", false, "DeploymentNotReady", "Deployment is not ready");
        return waiting("DeploymentNotReady", "The algorithm's Deployment is not available");
      }
      mark(ctx, "DeploymentReady", true, "DeploymentReady", "Deployment is ready");

      const experiment = await ctx.get(Experiment, suggestion.metadata.name);
      if (!experiment) return waiting("ExperimentMissing", "No Experiment has this Suggestion's name");
      const search = searchFor(experiment, suggestion.metadata.annotations?.[seedAnnotation]);
      if (typeof search === "string") return finish(ctx, "Failed", "SuggestionFailed", search);
      mark(ctx, "Running", true, "SuggestionRunning", "Suggestion is running");

      const given = [...(ctx.status.suggestions ?? [])];
      while (given.length < Math.min(suggestion.spec.requests, search.length)) given.push(search.at(given.length));
      ctx.status.suggestions = given;
      ctx.status.suggestionCount = given.length;
      if (given.length >= search.length) mark(ctx, "Exhausted", true, "SuggestionExhausted", "No assignment is left");
    });
}

function metadataFor({ metadata, spec }: Suggestion): { name: string; labels: Record<string, string> } {
  const name = `${metadata.name}-${spec.algorithm.algorithmName}`;
  const labels = {
    [experimentLabel]: metadata.name,
    "katib.kubeflow.org/suggestion": metadata.name,
    "katib.kubeflow.org/deployment": name,
  };
  return { name, labels };
}

function serviceFor(suggestion: Suggestion): InputOf<typeof Service> {
  const metadata = metadataFor(suggestion);
  return { metadata, spec: { selector: metadata.labels, ports: [{ name: port.name, port: port.number }] } };
}

function deploymentFor(suggestion: Suggestion, image: string, init: Init): InputOf<typeof Deployment> {
  const metadata = metadataFor(suggestion);
  const grpc = { port: port.number, service: "manager.v1beta1.Suggestion" };
  const probes = init.controller.enableGRPCProbeInSuggestion && {
    readinessProbe: { grpc, initialDelaySeconds: 10 },
    livenessProbe: { grpc, initialDelaySeconds: 10, periodSeconds: 120, failureThreshold: 12 },
  };
  const container = { name: "suggestion", image, ports: [{ name: port.name, containerPort: port.number }], ...probes };
  return {
    metadata,
    spec: {
      selector: { matchLabels: metadata.labels },
      template: { metadata: { labels: metadata.labels }, spec: { containers: [container] } },
    },
  };
}
