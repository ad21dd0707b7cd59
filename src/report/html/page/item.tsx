import type { ComponentChildren } from 'preact';
import { useContext } from 'preact/hooks';
import { Disclosure, ScrollArea } from './controls.tsx';
import { containsMatch, SearchContext } from './search.ts';
import { Text, TextBlock } from './text.tsx';

interface ItemProps {
  name: string;
  description: string;
  /** The item expands when the search matches one of these. Without `children`, they are also its content. */
  texts: string[];
  isFailed?: boolean;
  startsExpanded?: boolean;
  children?(): ComponentChildren;
}

/** One expandable line: a tool call, a command or a file. */
export function Item({ name, description, texts, isFailed, startsExpanded = false, children }: ItemProps) {
  const hasMatch = containsMatch(texts, useContext(SearchContext));
  const summary = (
    <>
      <code class={isFailed ? 'failed' : undefined}>
        <Text text={name} />
      </code>
      <small>
        <Text text={description} />
      </small>
    </>
  );
  const renderTexts = () =>
    texts.map((text, index) => (
      <ScrollArea key={index} class="log">
        <TextBlock text={text} />
      </ScrollArea>
    ));
  return (
    <Disclosure class="item" summary={summary} startsExpanded={hasMatch || startsExpanded}>
      {children ?? renderTexts}
    </Disclosure>
  );
}

/** A titled part of a trial. An empty one keeps its row of the grid, so that the trials of a case stay aligned. */
export function TrialSection(props: { title: string; isEmpty: boolean; children: ComponentChildren }) {
  return <div class="trial-section">{!props.isEmpty && [<h5 key="title">{props.title}</h5>, props.children]}</div>;
}
