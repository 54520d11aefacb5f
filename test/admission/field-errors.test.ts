import t from 'tap';
import { FieldErrors } from '../../src/admission/field-errors.js';
import { MAX_MESSAGE_LENGTH } from '../../src/admission/response.js';

function messageOf(add: (errors: FieldErrors) => void) {
  const errors = new FieldErrors();
  add(errors);
  return (errors.verdict() as any).message;
}

t.test('a repeated error stands alone, as Forbidden', async (t) => {
  const errors = new FieldErrors();
  t.strictSame(errors.verdict(), { allowed: true });
  errors.required('a');
  errors.required('a');
  t.strictSame(errors.verdict(), {
    allowed: false,
    code: 403,
    reason: 'Forbidden',
    message: 'a: Required value',
  });
});

t.test('several errors are bracketed, in order', async (t) => {
  const message = messageOf((errors) => {
    errors.invalid('d', -1n, 'why');
    errors.invalid('c', '1\n', 'why');
    errors.duplicate('b', 'x');
    errors.checkEnum('a', 'x', ['Y', 'Z']);
  });
  t.equal(
    message,
    '[d: Invalid value: -1: why, c: Invalid value: "1\\n": why, b: Duplicate value: "x", ' +
      'a: Unsupported value: "x": supported values: "Y", "Z"]',
  );
});

t.test('collecting stops just past what a reply can hold', async (t) => {
  const many = messageOf((errors) => {
    for (let index = 0; index < 100_000; index++) errors.required(`a[${index}]`);
  });
  t.ok(many.length > MAX_MESSAGE_LENGTH && many.length < 2 * MAX_MESSAGE_LENGTH);

  const afterALongOne = messageOf((errors) => {
    errors.duplicate('a', 'x'.repeat(MAX_MESSAGE_LENGTH));
    errors.required('b');
  });
  t.match(afterALongOne, /^\[a: Duplicate/);
});
