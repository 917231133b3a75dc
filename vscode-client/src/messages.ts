/** In a notification, VS Code turns `[text](target)` into a link, which may run a command. A file's name could hold one. */
export function inert(message: string): string {
  return message.replaceAll("](", "] (");
}
