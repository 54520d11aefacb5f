// The API server is the reference for quantities: it returns them in canonical form.
import fc from 'fast-check';
import t from 'tap';
import { NATIVE_QUOTA, POD } from '../../src/formats/builtin-resources.js';
import { formatQuantity, parseQuantity } from '../../src/formats/quantity.js';
import { startCluster } from '../support/cluster.js';
import { pod } from '../support/kubesphere-objects.js';
import { EFFORT, SEED } from '../support/property.js';
import { NOT_QUANTITIES, quantityText } from '../support/quantities.js';
import { kubernetes, needs } from '../support/tools.js';

const DRY_RUN = { query: { dryRun: 'All' }, timeoutMs: 60_000 };

/** The API server stores no negative quantity, and misprints those that have no suffix left, from 10^21. */
function isStorable(text: string) {
  const { nanos, family } = parseQuantity(text)!;
  return nanos >= 0n && (nanos < 10n ** 30n || family === 'exponent');
}
const isWholeMillis = (text: string) => parseQuantity(text)!.nanos % 1_000_000n === 0n;

t.test('quantities', needs(kubernetes()), async (t) => {
  const { client } = await startCluster(t, { crds: [], namespaces: ['dev'] });

  async function throughQuota(texts: string[]): Promise<string[]> {
    const hard = Object.fromEntries(texts.map((text, index) => [`hugepages-${index}`, text]));
    const quota = { metadata: { name: 'q', namespace: 'dev' }, spec: { hard } };
    const { spec } = await client.create(NATIVE_QUOTA, quota, DRY_RUN);
    return Object.keys(hard).map((name) => spec.hard[name]);
  }

  async function throughVolumes(texts: string[]): Promise<string[]> {
    const volumes = texts.map((sizeLimit, index) => ({ name: `v${index}`, emptyDir: { sizeLimit } }));
    const { spec } = await client.create<any>(POD, pod({ volumes }), DRY_RUN);
    return spec.volumes.map(({ emptyDir }) => emptyDir.sizeLimit);
  }

  async function compare(name: string, values: fc.Arbitrary<string>, store: typeof throughQuota) {
    for (let round = 0; round < EFFORT; round++) {
      const texts = fc.sample(values.filter(isStorable), { seed: SEED + round, numRuns: 3000 });
      const stored = await store(texts);
      const differences = texts
        .map((text, index) => ({ text, ours: formatQuantity(parseQuantity(text)!), its: stored[index] }))
        .filter(({ ours, its }) => ours !== its);
      t.same(differences.slice(0, 20), [], `${texts.length} values in ${name}`);
    }
  }

  await compare('a ResourceQuota, which keeps thousandths', quantityText.filter(isWholeMillis), throughQuota);
  await compare("a volume's size limit, which keeps billionths", quantityText, throughVolumes);
  for (const text of NOT_QUANTITIES)
    await t.rejects(throughQuota([text]), { status: 400 }, `"${text}" is refused`);
});
