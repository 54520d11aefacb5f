/** Shortens text to `limit` UTF-16 units with a final `...`, without splitting a character. */
export function truncate(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 3).replace(/[\ud800-\udbff]$/, '')}...`;
}
