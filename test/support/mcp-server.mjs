// An MCP server on stdio with one tool. Its result includes $DICTIONARY, to show which environment it received.
import { createInterface } from 'node:readline';

const lookupTool = {
  name: 'lookup',
  description: 'Looks a word up.',
  inputSchema: { type: 'object', properties: { word: { type: 'string' } }, required: ['word'] },
};

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'dictionary', version: '1.0.0' },
  }),
  'tools/list': () => ({ tools: [lookupTool] }),
  'tools/call': ({ arguments: { word } }) => ({
    content: [{ type: 'text', text: `${word} is in the ${process.env.DICTIONARY} dictionary` }],
  }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const response = methods[method] ? { result: methods[method](params) } : { error: { code: -32601, message: method } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...response }));
}
