import { formatScore } from '../../../core/text.ts';
import type { Interval, Lift, SkillResult, Status } from '../../../record/schema.ts';
import { formatRange, formatSigned, formatSignedRange } from '../../format.ts';

// Positions are percentages, so a chart fills its column at any width without stretching its marks.
const formatPercent = (fraction: number) => `${(100 * fraction).toFixed(1)}%`;

function Span({ from, to, kind }: { from: number; to: number; kind: string }) {
  return <line class={kind} x1={formatPercent(from)} x2={formatPercent(to)} y1="50%" y2="50%" />;
}

const Tick = ({ position }: { position: number }) => (
  <line class="tick" x1={formatPercent(position)} x2={formatPercent(position)} y1="10%" y2="90%" />
);

interface ScoreProps {
  value: number;
  interval?: Interval | null;
  threshold: number;
  status: Status;
}

/** A score and its interval on a scale from 0 to 1, with the threshold across it. */
export function ScoreChart({ value, interval, threshold, status }: ScoreProps) {
  const label = `${formatScore(value, threshold)}${interval ? `, interval ${formatRange(interval)}` : ''}, threshold ${threshold}`;
  return (
    <svg class={`chart ${status}`} role="img">
      <title>{label}</title>
      <Span kind="axis" from={0} to={1} />
      {interval && <Span kind="interval" from={interval[0]} to={interval[1]} />}
      <Tick position={threshold} />
      <circle cx={formatPercent(value)} cy="50%" r="5" />
    </svg>
  );
}

const EFFECT_STATUSES = { better: 'passed', worse: 'failed', unclear: 'no-evals' };

/** A difference and its interval on a scale from -1 to 1, with zero across it. */
export function LiftChart({ comparison: { lift, interval, effect } }: { comparison: Lift }) {
  const toFraction = (value: number) => (value + 1) / 2;
  return (
    <svg class={`chart ${EFFECT_STATUSES[effect]}`} role="img">
      <title>{`${formatSigned(lift)}${interval ? `, interval ${formatSignedRange(interval)}` : ''}`}</title>
      <Span kind="axis" from={0} to={1} />
      {interval && <Span kind="interval" from={toFraction(interval[0])} to={toFraction(interval[1])} />}
      <Tick position={0.5} />
      <circle cx={formatPercent(toFraction(lift))} cy="50%" r="5" />
    </svg>
  );
}

/** The earlier scores and this run's, with the threshold along them. */
export function TrendChart({ skill, threshold }: { skill: SkillResult; threshold: number }) {
  const scores = [...(skill.trend?.scores ?? []), ...(skill.score === null ? [] : [skill.score])];
  const getX = (index: number) => formatPercent(scores.length > 1 ? index / (scores.length - 1) : 1);
  const getY = (value = 0) => formatPercent(1 - value);
  const steps = scores
    .slice(1)
    .map((value, index) => ({ x1: getX(index), y1: getY(scores[index]), x2: getX(index + 1), y2: getY(value) }));
  return (
    <svg class={`chart trend ${skill.status}`} role="img">
      <title>{`Oldest first: ${scores.map((value) => formatScore(value)).join(', ')}`}</title>
      <line class="level" x1="0" x2="100%" y1={getY(threshold)} y2={getY(threshold)} />
      {steps.map((step) => (
        <line key={step.x1} class="step" {...step} />
      ))}
      {skill.score !== null && <circle cx="100%" cy={getY(skill.score)} r="3.5" />}
    </svg>
  );
}
