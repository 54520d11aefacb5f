import t from 'tap';
import { encodeResponse } from '../../src/admission/response.js';
import { admitWithPatch, admitWithWarning, deny, type Verdict } from '../../src/admission/verdict.js';

const responseTo = (verdict: Verdict) =>
  JSON.parse(encodeResponse(verdict, { apiVersion: 'admission.k8s.io/v1', uid: 'u' })).response;

t.strictSame(
  responseTo(admitWithPatch([])),
  { uid: 'u', allowed: true, status: { metadata: {}, code: 200 } },
  'an empty patch is no patch',
);
t.strictSame(
  responseTo({ ...deny(403, 'no'), reason: 'Forbidden' }).status,
  { metadata: {}, status: 'Failure', message: 'no', reason: 'Forbidden', code: 403 },
  'a reason makes it a Failure',
);
t.same(
  responseTo(admitWithWarning('a\nb')).warnings,
  ['a\\nb'],
  'the API server would drop a control character',
);
t.equal(
  responseTo(admitWithWarning('\0'.repeat(999))).warnings[0].length,
  255,
  'a warning is capped once escaped',
);
t.match(
  responseTo(deny(400, '😀'.repeat(10_000))).status.message,
  /^(😀)+\.{3}$/u,
  'a cut splits no character',
);

t.test('an admission is well-formed JSON, whatever its uid, patch and warnings hold', async (t) => {
  const text = '"\\ \ud800';
  const patch = [{ op: 'add', path: '/a', value: text }] as const;
  const response = {
    uid: text,
    allowed: true,
    status: { metadata: {}, code: 200 },
    patch: Buffer.from(JSON.stringify(patch)).toString('base64'),
    patchType: 'JSONPatch',
    warnings: [text],
  };
  for (const apiVersion of ['admission.k8s.io/v1', 'admission.k8s.io/v1beta1'] as const) {
    t.equal(
      encodeResponse({ allowed: true, patch, warnings: [text] }, { apiVersion, uid: text }),
      JSON.stringify({ kind: 'AdmissionReview', apiVersion, response }),
    );
  }
});
