// A minimal agent for --agent-command: it stores its conversation in $HOME, and has a shell and the mock MCP tools.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';

const { ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL, HOME, SKILLGATE_MCP_CONFIG = '{}', SKILLGATE_SKILL_DIR } = process.env;
const historyPath = `${HOME}/conversation.json`;
const skill = SKILLGATE_SKILL_DIR
  ? [{ role: 'user', content: readFileSync(`${SKILLGATE_SKILL_DIR}/SKILL.md`, 'utf8') }]
  : [];
const messages = existsSync(historyPath) ? JSON.parse(readFileSync(historyPath, 'utf8')) : skill;
messages.push({ role: 'user', content: await text(process.stdin) });

const { mcpServers = {} } = JSON.parse(SKILLGATE_MCP_CONFIG);
async function sendMcpRequest(serverName, method, params) {
  const response = await fetch(mcpServers[serverName].url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
  });
  return JSON.parse(/\{.*/.exec(await response.text())[0]).result;
}
for (const serverName of Object.keys(mcpServers)) await sendMcpRequest(serverName, 'tools/list', {});

async function callTool(name, input) {
  if (name === 'Bash') return spawnSync(input.command, { shell: true, encoding: 'utf8' }).stdout;
  const [, serverName, toolName] = name.split('__');
  return (await sendMcpRequest(serverName, 'tools/call', { name: toolName, arguments: input })).content[0].text;
}

while (messages.at(-1).role === 'user') {
  const response = await fetch(`${ANTHROPIC_BASE_URL}/v1/messages`, {
    method: 'POST',
    headers: { 'x-api-key': ANTHROPIC_API_KEY, 'content-type': 'application/json' },
    body: JSON.stringify({ model: 'claude-sonnet-5-6', max_tokens: 1000, messages }),
  });
  if (!response.ok) throw new Error(await response.text());
  const { content } = await response.json();
  messages.push({ role: 'assistant', content });
  const [{ id, name, input }] = content;
  if (!input) break;
  const output = await callTool(name, input);
  messages.push({ role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content: output }] });
}

writeFileSync(historyPath, JSON.stringify(messages));
console.log(messages.at(-1).content[0].text);
