import type { ComponentChildren } from 'preact';
import { useErrorBoundary } from 'preact/hooks';
import { useResettableState } from '../controls.tsx';
import { TextBlock } from '../text.tsx';

/** Keeps a preview that throws from taking the page with it. */
function ErrorBoundary({ children }: { children: ComponentChildren }) {
  const [error] = useErrorBoundary();
  return error ? <p class="callout not-measured">The preview could not be rendered.</p> : children;
}

interface SourceToggleProps {
  /** The content of the toolbar before the toggle. */
  toolbar: ComponentChildren;
  source: string | null;
  sourceLabel?: string;
  /** Set if the search matches `source`, and the preview cannot highlight the match. */
  startsWithSource: boolean;
  preview: ComponentChildren;
}

/** Shows `preview` or `source`, with a button that switches between them if there are both. */
export function SourceToggle({
  toolbar,
  source,
  sourceLabel = 'Source',
  startsWithSource,
  preview,
}: SourceToggleProps) {
  const [isSourceSelected, setSourceSelected] = useResettableState(() => startsWithSource, [startsWithSource]);
  const showsSource = source !== null && (isSourceSelected || !preview);
  return (
    <>
      <div class="toolbar">
        {toolbar}
        {source !== null && preview && (
          <button type="button" aria-pressed={showsSource} onClick={() => setSourceSelected(!showsSource)}>
            {sourceLabel}
          </button>
        )}
      </div>
      {showsSource ? <TextBlock text={source} /> : <ErrorBoundary>{preview}</ErrorBoundary>}
    </>
  );
}
