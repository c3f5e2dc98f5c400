import type { InputMeta, InputOf, Kind, KubeObject } from "keelson";
import type { SspContext } from "../declarations.ts";
import type { SSP, Template } from "../kinds.ts";

/** What is settled before the controller starts. */
export interface Settings {
  readonly validatorImage: string;
  readonly topology: string | undefined;
  readonly templates: readonly (InputOf<typeof Template> & { readonly metadata: { readonly name: string } })[];
}

/** One operand's part in a reconcile. */
export interface Pass {
  readonly ssp: SSP;
  readonly ctx: SspContext;
  readonly settings: Settings;
  /** Adds the operand's labels. */
  readonly labelled: (metadata: InputMeta) => InputMeta;
  /** Counts a template that had drifted. */
  readonly restored: () => void;
}

/** A group of objects that an SSP stands for. */
export interface Operand {
  readonly name: string;
  readonly component: string;
  /** Kinds whose CRDs must be installed. */
  readonly requires?: readonly Kind[];
  /** Gives the objects that it manages, as they now are. */
  install(pass: Pass): Promise<KubeObject[]>;
}

/** An installer takes over what an earlier version, or a person, put in its place. */
export const adopt = { adopt: true };
