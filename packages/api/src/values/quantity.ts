/** An amount of a resource, such as `"500m"`, `"1.5Gi"` or `2`. */
export type Quantity = string | number;

const syntax = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d+))?$/;
const exponents: Readonly<Record<string, number>> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const longestText = 128;
const largestExponent = 1000;
const billion = 1_000_000_000n;

/**
 * A quantity in its base unit (cores, bytes), as the nearest `number`. Throws on anything that is not a quantity.
 *
 * @example
 * ```ts
 * parseQuantity("500m"); // 0.5
 * parseQuantity("1Ki"); // 1024
 * ```
 */
export function parseQuantity(quantity: Quantity): number {
  return Number(`${billionths(quantity)}e-9`);
}

/** Orders two quantities exactly: negative, zero or positive. `"1000m"` equals `1`. */
export function compareQuantities(a: Quantity, b: Quantity): number {
  return Math.sign(Number(billionths(a) - billionths(b)));
}

/**
 * The exact sum of some quantities, with the largest suffix that needs no fraction. The suffix is binary, such as `Gi`,
 * if that of the first quantity is.
 */
export function sumQuantities(quantities: readonly Quantity[]): string {
  let total = quantities.reduce<bigint>((sum, quantity) => sum + billionths(quantity), 0n);
  if (total === 0n) return "0";
  const binary = String(quantities[0]).endsWith("i") && total % (1024n * billion) === 0n;
  const suffixes = binary ? ["", "Ki", "Mi", "Gi", "Ti", "Pi"] : ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
  const step = binary ? 1024n : 1000n;
  if (binary) total /= billion;
  let at = 0;
  for (; at < suffixes.length - 1 && total % step === 0n; at++) total /= step;
  return `${total}${suffixes[at]}`;
}

/** As in Kubernetes, anything finer than a billionth is rounded away from zero, and binary amounts stop at 2^63-1. */
function billionths(quantity: Quantity): bigint {
  const text = String(quantity);
  if (text.length > longestText) throw new RangeError(`A quantity is at most ${longestText} characters long.`);
  const match = syntax.exec(text);
  if (!match) {
    throw new RangeError(
      `${JSON.stringify(text)} is not a quantity. Give a decimal number with at most one suffix: n, u, m, k, M, G, T, P, E, or Ki, Mi, Gi, Ti, Pi, Ei.`,
    );
  }
  const [, sign, whole = "", fraction = "", binary, decimal, written = "0"] = match;
  const exponent = decimal ? exponents[decimal]! : Number(written);
  if (Math.abs(exponent) > largestExponent) {
    throw new RangeError(`The exponent of the quantity "${text}" is beyond ${largestExponent}.`);
  }
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(binary ? "KMGTPE".indexOf(binary) + 1 : 0);
  const shift = exponent + 9 - fraction.length;
  const scale = 10n ** BigInt(Math.abs(shift));
  let size = shift >= 0 ? digits * scale : (digits + scale - 1n) / scale;
  const cap = (2n ** 63n - 1n) * billion;
  if (binary && size > cap) size = cap;
  return sign === "-" ? -size : size;
}
