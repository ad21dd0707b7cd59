import { formatCount, formatScore } from '../../../core/text.ts';
import type { Regression } from '../../../record/schema.ts';
import { Text } from './text.tsx';

const REGRESSION_LABELS: Record<Regression['status'], string> = {
  regressed: 'regressed',
  'not-regressed': 'no regression',
  inconclusive: 'inconclusive',
  'not-measured': 'not measured',
};

/** Each gate of a skill, compared with the base commit's version. */
export function RegressionTable({ regression }: { regression: Regression }) {
  return (
    <table class="pass-rates regression">
      <thead>
        <tr>
          {['Against the base', 'Base', 'This change', 'Result'].map((header) => (
            <th key={header} scope="col">
              {header}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {regression.gates.map(({ kind, cases, status, head, base }) => (
          <tr key={cases[0]}>
            <td>
              <Text text={kind === 'build' ? `pass rate of ${cases[0]}` : formatCount(cases.length, `${kind} case`)} />
            </td>
            <td>{formatScore(base)}</td>
            <td>{formatScore(head)}</td>
            <td class={status === 'regressed' ? 'failed' : undefined}>{REGRESSION_LABELS[status]}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
