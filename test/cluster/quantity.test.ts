// The API server is the reference for quantities: it returns them in canonical form.
import fc from 'fast-check';
import t from 'tap';
import { NATIVE_QUOTA, POD } from '../../src/k8s/resource.js';
import { formatQuantity, parseQuantity } from '../../src/k8s/quantity.js';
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
const isPositive = (text: string) => parseQuantity(text)!.nanos > 0n;
const negated = (text: string) => text.replace(/^\+?/, '-');

const printed = (text: string) => formatQuantity(parseQuantity(text)!);
/** A stored object is printed twice, to store it and to reply: 437.5Ki becomes 448000, and that becomes 448k. */
const printedTwice = (text: string) => printed(printed(text));
const CHANGED_BY_REPRINTING = ['437.5Ki', '62.5Ki', '15.625Ki'];

const batchesOf = (values: fc.Arbitrary<string>) =>
  Array.from({ length: EFFORT }, (_, round) => [
    ...CHANGED_BY_REPRINTING,
    ...fc.sample(values.filter(isStorable), { seed: SEED + round, numRuns: 3000 }),
  ]);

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

  /** A refusal quotes each negative quantity, printed once. */
  async function throughRefusal(texts: string[]): Promise<string[]> {
    const { message } = await throughQuota(texts).then(
      () => new Error('admitted'),
      (error) => error,
    );
    const quoted = message.matchAll(/hugepages-(\d+)\]: Invalid value: "([^"]*)"/g);
    const byIndex = Object.fromEntries([...quoted].map(([, index, value]) => [index, value]));
    return texts.map((_, index) => byIndex[index]);
  }

  async function compare(
    name: string,
    batches: string[][],
    send: typeof throughQuota,
    print: typeof printed,
  ) {
    for (const texts of batches) {
      const answers = await send(texts);
      const differences = texts
        .map((text, index) => ({ text, ours: print(text), its: answers[index] }))
        .filter(({ ours, its }) => ours !== its);
      t.same(differences.slice(0, 20), [], `${texts.length} values in ${name}`);
    }
  }

  const thousandths = batchesOf(quantityText.filter(isWholeMillis));
  const negatives = thousandths.map((texts) => texts.filter(isPositive).map(negated));
  await compare('a ResourceQuota, which keeps thousandths', thousandths, throughQuota, printedTwice);
  await compare(
    "a volume's size limit, which keeps billionths",
    batchesOf(quantityText),
    throughVolumes,
    printedTwice,
  );
  await compare('a refusal', negatives, throughRefusal, printed);
  for (const text of NOT_QUANTITIES)
    await t.rejects(throughQuota([text]), { status: 400 }, `"${text}" is refused`);
});
