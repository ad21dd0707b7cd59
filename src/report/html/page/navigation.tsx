import { type ComponentChildren, createContext } from 'preact';
import { useContext, useLayoutEffect, useMemo, useState } from 'preact/hooks';

// The URL fragment holds the filter and the selection, so a reload, a shared link and Back all restore the view.

/** An empty field matches every result. */
export interface Filter {
  query: string;
  status: string;
  agent: string;
}

/** A skill, one of its cases, and the trials that the case shows. */
export interface Selection {
  skill?: string;
  /** Set only if the run has several agents. */
  agent?: string;
  case?: string;
  /** A case of the base commit, which may have the same ID as a current case. */
  baseCase?: string;
  trials?: string[];
}

const NO_FILTER: Filter = { query: '', status: '', agent: '' };

function parseFragment(fragment: string): { selection: Selection; filter: Filter } {
  const parameters = new URLSearchParams(fragment.slice(1));
  const getValue = (name: string) => parameters.get(name) ?? undefined;
  return {
    selection: {
      skill: getValue('skill'),
      agent: getValue('agent'),
      case: getValue('case'),
      baseCase: getValue('base-case'),
      trials: parameters.getAll('trial'),
    },
    filter: { query: getValue('q') ?? '', status: getValue('status') ?? '', agent: getValue('only-agent') ?? '' },
  };
}

function formatFragment(selection: Selection, filter: Filter): string {
  const entries = [
    ['skill', selection.skill],
    ['agent', selection.agent],
    ['case', selection.case],
    ['base-case', selection.baseCase],
    ...(selection.trials ?? []).map((trial) => ['trial', trial]),
    ['q', filter.query],
    ['status', filter.status],
    ['only-agent', filter.agent],
  ];
  return `#${new URLSearchParams(entries.filter((entry): entry is string[] => Boolean(entry[1])))}`;
}

interface Navigation {
  /** The selection that the page was last navigated to. It is a new object after each navigation. */
  target: Selection;
  filter: Filter;
  setFilter(filter: Filter): void;
  /** Writes a selection that is already on the screen to the URL, without adding a history entry. */
  saveSelection(selection: Selection): void;
  /** Adds a history entry, and expands and scrolls to `selection`. */
  navigateTo(selection: Selection): void;
}

export const NavigationContext = createContext<Navigation>(undefined as never);

/** Owns the navigation state. Only the root component calls it. */
export function useNavigationState(): Navigation {
  const [state, setState] = useState(() => parseFragment(location.hash));
  const { selection: target, filter } = state;

  const loadFragment = () => setState(parseFragment(location.hash));
  useLayoutEffect(() => {
    addEventListener('hashchange', loadFragment);
    return () => removeEventListener('hashchange', loadFragment);
  }, []);

  return useMemo(
    () => ({
      target,
      filter,
      setFilter(nextFilter) {
        // The selection may not match the new filter.
        setState({ selection: target.skill === undefined ? target : {}, filter: nextFilter });
        history.replaceState(null, '', formatFragment({}, nextFilter));
      },
      saveSelection(selection) {
        history.replaceState(null, '', formatFragment(selection, filter));
      },
      navigateTo(selection) {
        history.pushState(null, '', formatFragment(selection, filter));
        loadFragment();
      },
    }),
    [state],
  );
}

interface LinkProps {
  to: Selection;
  class?: string;
  label?: string;
  children: ComponentChildren;
}

/** A link within the report. Its address has no filter, so that it is short when it is copied. */
export function Link({ to, label, children, ...attributes }: LinkProps) {
  const { navigateTo } = useContext(NavigationContext);
  function handleClick(event: MouseEvent) {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    // The browser fires no `hashchange` if the fragment is already that of the link.
    event.preventDefault();
    navigateTo(to);
  }
  return (
    <a {...attributes} href={formatFragment(to, NO_FILTER)} aria-label={label} onClick={handleClick}>
      {children}
    </a>
  );
}
