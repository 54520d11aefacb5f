import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

// Each folder of src/, and the folders that it may import. See docs/architecture.md.
const LAYERS = {
  formats: [],
  admission: ['formats'],
  kube: ['formats'],
  diagnosis: ['formats'],
  webhooks: ['admission', 'formats'],
  state: ['webhooks', 'admission', 'kube', 'formats'],
  server: ['webhooks', 'admission', 'formats'],
  bootstrap: ['diagnosis', 'webhooks', 'admission', 'kube', 'formats'],
  review: ['state', 'webhooks', 'admission', 'formats'],
  conformance: ['webhooks', 'admission', 'kube', 'formats'],
  dev: ['review', 'server', 'bootstrap', 'state', 'webhooks', 'admission', 'formats'],
  doctor: ['diagnosis', 'bootstrap', 'state', 'webhooks', 'admission', 'kube', 'formats'],
};
const LIBRARY_HOMES = { fastify: 'server', '@kubernetes/client-node': 'kube' };

const layerRules = Object.entries(LAYERS).map(([layer, allowed]) => {
  const forbidden = [...Object.keys(LAYERS), 'cli'].filter((name) => ![layer, ...allowed].includes(name));
  const libraries = Object.entries(LIBRARY_HOMES).filter(([, home]) => home !== layer);
  const patterns = [
    {
      regex: `^(\\.\\./)+(${forbidden.join('|')})/`,
      message: `${layer}/ may import only: ${allowed.join(', ') || 'itself'}.`,
    },
    ...libraries.map(([name, home]) => ({ regex: `^${name}(/|$)`, message: `It belongs in ${home}/.` })),
  ];
  return { files: [`src/${layer}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
});

export default defineConfig(
  { ignores: ['dist', '.tap', '.tools'] },
  { languageOptions: { globals: globals.node } },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    files: ['src/**/*.ts'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
      eqeqeq: ['error', 'always', { null: 'ignore' }],
    },
  },
  { files: ['test/**', 'bench/**'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
  ...layerRules,
);
