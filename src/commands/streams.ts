/** Where a command prints. The CLI passes `process`; a test passes its own, to run the command in-process. */
export interface OutputStreams {
  readonly stdout: { write(text: string, done: () => void): unknown };
  readonly stderr: { write(text: string): unknown };
}

/** Waits until a report has been written, since an error thrown later ends the process at once. */
export const printReport = ({ stdout }: OutputStreams, report: string): Promise<void> =>
  new Promise((resolve) => stdout.write(report, () => resolve()));
