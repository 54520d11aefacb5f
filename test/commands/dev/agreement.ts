import { createPrivateKey, X509Certificate } from 'node:crypto';
import type { CertFiles } from '../../../src/commands/dev/cert-folder.js';

/** Whether each certificate that exists has its key and its issuer beside it. */
export function agree(files: CertFiles) {
  try {
    const ca = files['ca.crt'] === undefined ? undefined : new X509Certificate(files['ca.crt']);
    if (ca && !ca.checkPrivateKey(createPrivateKey(files['ca.key']!))) return false;
    if (files['tls.crt'] === undefined) return true;
    const cert = new X509Certificate(files['tls.crt']);
    return (
      cert.checkIssued(ca!) &&
      cert.verify(ca!.publicKey) &&
      cert.checkPrivateKey(createPrivateKey(files['tls.key']!))
    );
  } catch {
    return false;
  }
}
