/** A proxy's address without its user and password. These may hold any character, so all before the last `@` goes. */
export function redactProxy(address: string): string {
  const at = address.lastIndexOf('@');
  if (at < 0) return address;
  return `${/^(?:https?|socks5h?):\/\//i.exec(address)?.[0] ?? ''}***${address.slice(at)}`;
}

/** Someone else's message, without the credentials of any URL in it. */
export function redactUrls(text: string): string {
  return text.replace(/:\/\/\S+/g, (url) => {
    const at = url.lastIndexOf('@');
    return at < 0 ? url : `://***${url.slice(at)}`;
  });
}
