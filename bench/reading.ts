// Times list, check and a run that has nothing to do. Usage: npm run bench:reading

import { rmSync } from 'node:fs';
import { generateRepository } from './generated-repository.ts';
import { CLI_PATH, measureMedianMs, measureUnaffectedRatio } from './timing.ts';

const rows = [];
for (const format of ['json', 'yaml'] as const) {
  for (const skills of [500, 5000]) {
    const directory = generateRepository({ skills, format });
    try {
      const runs = skills > 500 ? 3 : 11;
      rows.push({
        skills,
        format,
        'list ms': Math.round(measureMedianMs(directory, [CLI_PATH, 'list'], runs)),
        'check ms': Math.round(measureMedianMs(directory, [CLI_PATH, 'check'], runs)),
        'no skill touched, times node -e 0': Number(measureUnaffectedRatio(directory).toFixed(1)),
      });
    } finally {
      rmSync(directory, { recursive: true, force: true });
    }
  }
}
console.log(`Node ${process.versions.node}; ten cases per skill; median wall-clock time`);
console.table(rows);
