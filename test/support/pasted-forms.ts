const escaped = (text: string) => JSON.stringify(text).slice(1, -1);

function curly(text: string) {
  let count = 0;
  return text.replaceAll('"', () => '“”'[count++ % 2]);
}

/** The ways in which people come across an error, and paste it. */
export const PASTED_FORMS: Record<string, (error: string) => string> = {
  plain: (error) => error,
  klog: (error) =>
    `E0612 08:01:02.345678       1 user_controller.go:239] ${error}\nI0612 08:01:03.0 1 x.go:1] synced`,
  'structured klog': (error) =>
    `E0612 08:01:02.345678 1 controller.go:304] "Reconciler error" err="${escaped(error)}" name="admin"`,
  Ansible: (error) =>
    `fatal: [localhost]: FAILED! => ${JSON.stringify({ stderr: error, stderr_lines: [error], rc: 1 })}`,
  'Ansible, escaped twice': (error) => JSON.stringify({ msg: JSON.stringify({ stderr: error }) }),
  'Ansible, escaped three times': (error) => `"stdout": "${escaped(escaped(escaped(`${error}\n`)))}"`,
  Helm: (error) =>
    `Error: UPGRADE FAILED: ${Array(12).fill(`cannot patch "x" with kind X: ${error}`).join(' && ')}`,
  forum: curly,
  'forum, from Ansible': (error) => curly(JSON.stringify({ stderr: error })),
  'coloured by grep': (error) => error.replace('webhook', '\x1b[01;31m\x1b[Kwebhook\x1b[m\x1b[K'),
  HTML: (error) => error.replaceAll('"', '&quot;'),
  'folded YAML': (error) =>
    `    message: '${error.replace(/(.{50,}?) /g, '$1\n      ')}'\n    reason: FailedCreate`,
};
