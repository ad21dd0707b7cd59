// Checks the direction of imports in src/. docs/architecture.md explains the layers.

/** For each directory, its parts from the highest layer to the lowest. Parts in one array are in the same layer. */
const LAYERS = {
  src: [
    ['cli/', 'action/'],
    ['pipelines/', 'github/'],
    ['scoring/'],
    ['execution/'],
    ['catalog/', 'report/'],
    ['record/', 'settings/'],
    ['core/'],
  ],
  'src/pipelines': [['coverage/', 'doctor/', 'schedule/'], ['run/', 'init/', 'gate/'], ['verify/'], ['shards/']],
  'src/scoring': [['grade/'], ['verdict/']],
  'src/execution': [
    ['trial/'],
    ['runtime/'],
    ['agents/', 'secrets/', 'test-runners/'],
    ['sandbox/'],
    ['relay/', 'documents/'],
    ['providers/'],
  ],
  'src/catalog': [['changes/'], ['[^/]+$'], ['evals/'], ['skills/', 'assertions/'], ['git/']],
};

const layerRules = Object.entries(LAYERS).flatMap(([directory, layers]) =>
  layers.flatMap((layer, index) =>
    layer.flatMap((part) => {
      const forbiddenParts = [...layers.slice(0, index + 1).flat()].filter((otherPart) => otherPart !== part);
      if (forbiddenParts.length === 0) return [];
      return {
        name: 'only-lower-layers',
        from: { path: `^${directory}/${part}` },
        to: { path: `^${directory}/(${forbiddenParts.join('|')})` },
      };
    }),
  ),
);

const rules = [
  ...layerRules,
  { name: 'no-cycles', from: {}, to: { circular: true } },
  { name: 'reports-use-only-the-record', from: { path: '^src/report/' }, to: { path: '^src/settings/' } },
  {
    name: 'github-only-in-the-action',
    from: { pathNot: '^src/(action|github)/' },
    to: { path: '^src/github/|/@actions/|/@octokit/' },
  },
];

export default {
  forbidden: rules.map((rule) => ({ ...rule, severity: 'error' })),
  options: { doNotFollow: { path: 'node_modules' }, tsPreCompilationDeps: true },
};
