// Rewrites the tracked files that follow from the code. Usage: npm run generate
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { generatedFiles } from './generated-files.js';
import { referencePage } from './reference.js';

const REFERENCE = 'docs/reference.md';
const files = { ...generatedFiles(), [REFERENCE]: await referencePage(REFERENCE) };

for (const [path, text] of Object.entries(files)) {
  if (existsSync(path) && readFileSync(path, 'utf8') === text) continue;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  console.log(`wrote ${path}`);
}
