import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';

/**
 * Writes the library's one declaration file. Both ES modules and CommonJS may import a .d.cts file, and every
 * supported Node can require() the ES module that it describes.
 */
export function writeDeclarations(folder) {
  const source = readFileSync(join(import.meta.dirname, '../src/index.ts'), 'utf8');
  const { outputText, diagnostics } = ts.transpileDeclaration(source, { reportDiagnostics: true });
  if (diagnostics.length)
    throw new Error(`src/index.ts: ${ts.flattenDiagnosticMessageText(diagnostics[0].messageText, '\n')}`);
  if (/^import |\bimport\(/m.test(outputText))
    throw new Error('the exports of src/index.ts may name no type from another file');
  writeFileSync(join(folder, 'index.d.cts'), outputText);
}
