import { useContext, useLayoutEffect, useRef } from 'preact/hooks';
import type { RunRecord, SkillResult } from '../../../record/schema.ts';
import { getAgentLabels } from '../../content/results.ts';
import { stripControlCharacters } from '../../escape.ts';
import { STATUS_LABELS } from '../../format.ts';
import { type Filter, NavigationContext } from './navigation.tsx';
import { scrollToMatch } from './search.ts';

interface FiltersProps {
  record: RunRecord;
  /** The results that match every filter except the status. */
  countedSkills: SkillResult[];
}

export function Filters({ record, countedSkills }: FiltersProps) {
  const { filter, setFilter } = useContext(NavigationContext);
  const searchBox = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    const focusSearchBox = (event: KeyboardEvent) => {
      if (event.key !== '/' || event.target === searchBox.current) return;
      event.preventDefault();
      searchBox.current?.select();
    };
    addEventListener('keydown', focusSearchBox);
    return () => removeEventListener('keydown', focusSearchBox);
  }, []);
  const createChangeHandler =
    (field: keyof Filter) =>
    ({ currentTarget }: { currentTarget: { value: string } }) =>
      setFilter({ ...filter, [field]: currentTarget.value });
  const presentStatuses = Object.entries(STATUS_LABELS).filter(([status]) =>
    record.skills.some((skill) => skill.status === status),
  );
  const agents = getAgentLabels(record.skills);

  return (
    <search class="filters">
      <input
        ref={searchBox}
        autocomplete="off"
        onKeyDown={({ key, shiftKey }) => key === 'Enter' && scrollToMatch(shiftKey ? -1 : 1)}
        type="search"
        aria-label="Search"
        aria-keyshortcuts="/"
        placeholder="Search skills, replies, output, files  ( / )"
        value={filter.query}
        onInput={createChangeHandler('query')}
      />
      <fieldset class="chips" aria-label="Status">
        {[['', 'all'], ...presentStatuses].map(([status, label]) => (
          <label key={status}>
            <input
              type="radio"
              name="status"
              autocomplete="off"
              value={status}
              checked={status === filter.status}
              onChange={createChangeHandler('status')}
            />
            {label}{' '}
            <span class="muted">{countedSkills.filter((skill) => !status || skill.status === status).length}</span>
          </label>
        ))}
      </fieldset>
      {agents.length > 1 && (
        <select aria-label="Agent" autocomplete="off" value={filter.agent} onChange={createChangeHandler('agent')}>
          <option value="">all agents</option>
          {agents.map((agent) => (
            <option key={agent} value={agent}>
              {stripControlCharacters(agent)}
            </option>
          ))}
        </select>
      )}
    </search>
  );
}
