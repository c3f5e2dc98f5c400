import { digest } from "keelson";
import type { Assignment, Experiment, Parameter } from "./kinds.ts";

/** A walk through a search space. Each step is a pure function of its number, so a repeated run repeats itself. */
export interface Search {
  readonly length: number;
  at(step: number): Assignment;
}

/** The values that one parameter can take, without listing them. */
interface Axis {
  readonly length: number;
  at(index: number): string | undefined;
}

/** The search that an Experiment asks for, or why it cannot be done. Its `random_state` wins over `defaultSeed`. */
export function searchFor(
  { metadata, spec: { algorithm, parameters } }: Experiment,
  defaultSeed: string = metadata.uid,
): Search | string {
  const seed = algorithm.algorithmSettings?.find(({ name }) => name === "random_state")?.value ?? defaultSeed;
  const search = (length: number, valueOf: (parameter: Parameter, step: number) => string | undefined): Search => ({
    length,
    at: (step) => ({
      name: `${metadata.name}-${digest([seed, step]).slice(0, 8)}`,
      parameterAssignments: parameters.map((each) => ({ name: each.name, value: valueOf(each, step) ?? "" })),
    }),
  });

  switch (algorithm.algorithmName) {
    case "random":
      return search(Infinity, (parameter, step) => draw(parameter, fraction([seed, step, parameter.name])));
    case "grid": {
      const dense = parameters.find(
        ({ parameterType, feasibleSpace }) => parameterType === "double" && !feasibleSpace.step,
      );
      if (dense) return `A grid needs a step for the parameter ${dense.name}`;
      // A step's number has one digit for each parameter, and the last turns fastest.
      return search(sizeOf(parameters), (parameter, step) => {
        const axis = axisOf(parameter);
        const stride = sizeOf(parameters.slice(parameters.indexOf(parameter) + 1));
        return axis.at(Math.floor(step / stride) % axis.length);
      });
    }
    default:
      return `The algorithm ${algorithm.algorithmName} is not implemented. Use random or grid`;
  }
}

/** A number from 0 up to 1, spread evenly over seeds. */
function fraction(seed: unknown): number {
  return Number.parseInt(digest(seed).slice(0, 12), 16) / 16 ** 12;
}

function draw(parameter: Parameter, share: number): string | undefined {
  const { min, max } = parameter.feasibleSpace;
  if (parameter.parameterType === "double") return String(Number(min) + share * (Number(max) - Number(min)));
  const axis = axisOf(parameter);
  return axis.at(Math.floor(share * axis.length));
}

function sizeOf(parameters: readonly Parameter[]): number {
  return parameters.reduce((size, parameter) => size * axisOf(parameter).length, 1);
}

function axisOf({ parameterType, feasibleSpace: space }: Parameter): Axis {
  if (parameterType === "categorical" || parameterType === "discrete") return space.list ?? [];
  const [min, max, step] = [Number(space.min), Number(space.max), Number(space.step ?? 1)];
  // In binary, 0.1 + 0.2 is not quite 0.3.
  const round = (value: number): number =>
    parameterType === "int" ? value : Number(value.toFixed(decimals(min, step)));
  return {
    length: Math.floor((max - min) / step + 1e-9) + 1,
    at: (index) => String(round(min + index * step)),
  };
}

/** The most decimal places that any of these numbers has. */
function decimals(...numbers: number[]): number {
  let places = 0;
  while (places < 100 && numbers.some((each) => Number(each.toFixed(places)) !== each)) places++;
  return places;
}
