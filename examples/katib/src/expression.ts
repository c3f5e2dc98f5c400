import { z } from "keelson";

/** The one form of GJSON that is understood: a condition of some type is true. */
export const expressionSyntax = /^status\.conditions\.#\(type=="([^"]+)"\)#\|#\(status=="True"\)#$/;

const withConditions = z.object({
  status: z.object({ conditions: z.array(z.object({ type: z.unknown(), status: z.unknown() })) }),
});

export function expressionFor(type: string): string {
  return `status.conditions.#(type=="${type}")#|#(status=="True")#`;
}

/** Whether an expression holds for a job, which can be of any kind. */
export function matches(job: unknown, expression: string): boolean {
  const wanted = expressionSyntax.exec(expression)?.[1];
  const conditions = withConditions.safeParse(job).data?.status.conditions ?? [];
  return conditions.some(({ type, status }) => type === wanted && status === "True");
}
