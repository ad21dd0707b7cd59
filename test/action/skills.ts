import { createRepository, createSkillFiles } from '../support/repository.ts';

/** An agent that needs no model: it replies with the skill's text. */
const ECHO_AGENT_SETTINGS = { 'agent-command': 'cat "$SKILLGATE_SKILL_DIR/SKILL.md"', baseline: 'none' };

const GREETING_CASE = { id: 'greets', prompt: 'Greet me.', assertions: [{ type: 'output_contains', value: 'Hello' }] };

/** A skill that passes while its body says Hello, under an agent that does as the skill says. */
export const createGreeterSkill = (name, body = 'Say Hello.', caseFields = {}) =>
  createSkillFiles(name, [{ ...GREETING_CASE, ...caseFields }], body);

/** A repository whose skills run with no key. JSON is YAML. */
export const createRecitingRepository = (files, settings = {}) =>
  createRepository({ 'skillgate.yaml': { ...ECHO_AGENT_SETTINGS, ...settings }, ...files });

/** The script of a model that greets when a skill says so. */
export const followSkill = { agent: ({ text }) => ({ text: text.includes('Say Hello') ? 'Hello.' : 'Goodbye.' }) };

export const getStatuses = (record) => Object.fromEntries(record.skills.map(({ name, status }) => [name, status]));

/** A skill whose one case has so many turns that the plan gives it a shard of its own. */
export const createLongSkill = (name, body) => createGreeterSkill(name, body, { prompt: Array(30).fill('Greet me.') });
