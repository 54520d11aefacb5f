/** As `strconv.FormatFloat(value, 'g', -1, 64)`, for a finite value: `0.0001`, `1e-05`, `1.048576e+06`. */
export function formatFloat(value: number): string {
  if (Object.is(value, -0)) return '-0';
  const scientific = value.toExponential();
  const exponent = Number(scientific.split('e')[1]);
  return exponent >= -4 && exponent < 6 ? String(value) : scientific.replace(/(?<=e.)\d$/, '0$&');
}
