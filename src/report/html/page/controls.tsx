import type { ComponentChildren } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { formatCount } from '../../../core/text.ts';
import type { Status } from '../../../record/schema.ts';
import { STATUS_LABELS } from '../../format.ts';

/** State that is reset to `getInitialValue()` whenever one of `dependencies` changes. */
export function useResettableState<T>(getInitialValue: () => T, dependencies: unknown[]): [T, (value: T) => void] {
  const initial = useMemo(() => ({ value: getInitialValue() }), dependencies);
  const [override, setOverride] = useState({ initial, value: initial.value });
  return [override.initial === initial ? override.value : initial.value, (value) => setOverride({ initial, value })];
}

interface DisclosureProps {
  class: string;
  startsExpanded: boolean;
  /** Set if a link points here. Each new value expands the disclosure again. */
  target?: object;
  /** Called when the user, and not the page, expands or collapses it. */
  onUserToggle?(isExpanded: boolean): void;
  summary: ComponentChildren;
  /** Called only while it is expanded, so that the cost of a large run depends only on what is shown. */
  children(): ComponentChildren;
}

export function Disclosure({ startsExpanded, target, onUserToggle, summary, children, ...props }: DisclosureProps) {
  const [isExpanded, setExpanded] = useResettableState(
    () => startsExpanded || target !== undefined,
    [startsExpanded, target],
  );
  function handleToggle({ currentTarget: { open } }: { currentTarget: HTMLDetailsElement }) {
    if (open === isExpanded) return;
    setExpanded(open);
    onUserToggle?.(open);
  }
  return (
    <details {...props} open={isExpanded} data-target={target && ''} onToggle={handleToggle}>
      <summary>{summary}</summary>
      {isExpanded && children()}
    </details>
  );
}

/** Moves the focus to the control before `button`, so that Tab reaches the items that are inserted after that control. */
function focusPreviousControl(button: HTMLElement): void {
  const controls = [...document.querySelectorAll<HTMLElement>('a[href], button, summary, [tabindex]')];
  controls[controls.indexOf(button) - 1]?.focus({ preventScroll: true });
}

/** Returns the first `pageSize` items, or as many as include `requiredIndex`, and a button that shows more. */
export function usePagination<T>(
  items: T[],
  pageSize: number,
  noun: string,
  requiredIndex = -1,
): [T[], ComponentChildren] {
  const [requestedCount, setRequestedCount] = useState(pageSize);
  const visibleCount = Math.max(requestedCount, requiredIndex + 1);
  function showMore({ currentTarget }: { currentTarget: HTMLElement }) {
    focusPreviousControl(currentTarget);
    setRequestedCount(4 * visibleCount);
  }
  const button = items.length > visibleCount && (
    <button type="button" class="show-more" onClick={showMore}>
      Show more ({visibleCount} of {formatCount(items.length, noun)} shown)
    </button>
  );
  return [items.slice(0, visibleCount), button];
}

export type DisplayStatus = Status | 'skipped';

/** SVG paths, because a font may lack the glyphs. The icons differ in shape as well as in color. */
const ICON_PATHS: Record<DisplayStatus, string> = {
  passed: 'M4.6 8.3l2.3 2.3 4.5-4.9',
  failed: 'M5.3 5.3l5.4 5.4m0-5.4l-5.4 5.4',
  'not-measured': 'M8 4.3v4.4m0 2.9v.1',
  'no-evals': 'M5 8h6',
  skipped: 'M5 8h6',
};

export function StatusIcon({ status }: { status: DisplayStatus }) {
  const label = status === 'skipped' ? status : STATUS_LABELS[status];
  return (
    <svg class={`status-icon ${status}`} viewBox="0 0 16 16" role="img" aria-label={label}>
      <circle cx="8" cy="8" r="8" />
      <path d={ICON_PATHS[status]} />
    </svg>
  );
}

export function CopyableCommand({ command }: { command: string }) {
  const [isCopied, setCopied] = useState(false);
  const copyCommand = () => navigator.clipboard.writeText(command).then(() => setCopied(true));
  return (
    <p class="command">
      <code>{command}</code>
      {navigator.clipboard && (
        <button type="button" onClick={copyCommand} onBlur={() => setCopied(false)}>
          {isCopied ? 'Copied' : 'Copy'}
        </button>
      )}
    </p>
  );
}

/** A container that may scroll. It is focusable so that the keyboard can scroll it. */
export function ScrollArea({ children, ...attributes }: { class: string; children: ComponentChildren }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <div {...attributes} tabIndex={0}>
      {children}
    </div>
  );
}
