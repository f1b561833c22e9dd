// Numbers and names, formatted as in the text reports.

const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}]/u;

/** Right-to-left names would swap places with what follows them. @param {string} text */
export function inOrder(text) {
  return RIGHT_TO_LEFT.test(text) ? text.replace(/(?=\/|: )/g, "\u200e") : text;
}

/** As printf rounds: an exact half goes to the even digit. @param {number} value @param {number} digits */
function fixed(value, digits) {
  const isHalf = (value * 2 ** (digits + 1)) % 2 === 1;
  const down = Math.floor(value * 10 ** digits);
  return (isHalf && down % 2 === 0 ? down / 10 ** digits : value).toFixed(digits);
}

/** @param {number | undefined} nanoseconds */
export function duration(nanoseconds) {
  if (nanoseconds === undefined) return "-";
  if (nanoseconds < 999.5) return `${fixed(nanoseconds, 0)}ns`;
  let unit = 0;
  let value = nanoseconds / 1000;
  for (; value >= 999.5 && unit < 2; unit++) value /= 1000;
  return fixed(value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0) + ["us", "ms", "s"][unit];
}

/**
 * A point in time, with enough digits to tell it from one `step` away.
 * @param {number} nanoseconds @param {number} step @param {number} largest sets the unit
 */
export function instant(nanoseconds, step, largest) {
  const unit = Math.min(3, Math.floor(Math.log10(Math.max(largest, 1)) / 3));
  const digits = Math.max(0, 3 * unit - Math.floor(Math.log10(Math.max(step, 1))));
  return (nanoseconds / 1000 ** unit).toFixed(digits) + ["ns", "us", "ms", "s"][unit];
}

export const count = new Intl.NumberFormat("en", { maximumFractionDigits: 6 }).format;

/** @param {number} number @param {string} noun */
export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} value */
export function percent(value) {
  return `${fixed(value, 1)}%`;
}
