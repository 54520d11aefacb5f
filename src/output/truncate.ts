/** At most `limit` UTF-16 units, ending in `...` when cut, and never in half a character. */
export function truncate(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 3).replace(/[\ud800-\udbff]$/, '')}...`;
}
