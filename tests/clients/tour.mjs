// Takes the official TypeScript client through the test shop, and prints what it saw.
// Usage: node tour.mjs URL_OR_BINARY MAP
import { readFileSync, writeFileSync } from 'node:fs';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

const [target, map] = process.argv.slice(2);
const transport = target.startsWith('http')
  ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers: { Authorization: 'Bearer anna' } } })
  : new StdioClientTransport({ command: target, args: ['stdio', '--as', 'anna', '-c', map] });
const options = { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: 'auto' } };
const client = new Client({ name: 'tour', version: '1.0.0' }, options);
setTimeout(() => process.exit(1), 30_000).unref();

const asked = [];
client.setRequestHandler('elicitation/create', async ({ params }) => {
  asked.push(params.message);
  const content = 'amount' in params.requestedSchema.properties ? { amount: 10 } : { ok: true };
  return params.message === 'Cancel order 2?' ? { action: 'decline' } : { action: 'accept', content };
});
const changed = new Promise((resolve) => client.setNotificationHandler('notifications/tools/list_changed', resolve));
await client.connect(transport);

await Promise.all([client.listResources(), client.listResourceTemplates(), client.listPrompts()]);
const resource = await client.readResource({ uri: 'shop://orders/1' });
const prompt = await client.getPrompt({ name: 'letter', arguments: { customer: 'Mill Inn' } });
const ref = { type: 'ref/prompt', name: 'letter' };
const { completion } = await client.complete({ ref, argument: { name: 'customer', value: 'Mi' } });
const failed = [];
for (const [name, id] of [['cancel_order', 1], ['cancel_order', 2], ['refund', 1]]) {
  failed.push((await client.callTool({ name, arguments: { id } })).isError);
}

await client.listen({ toolsListChanged: true });
writeFileSync(map, readFileSync(map, 'utf8').replace('read_only: false', 'read_only: true'));
await changed;
const { tools } = await client.listTools();

console.log(JSON.stringify({
  resource: resource.contents[0].text,
  prompt: prompt.messages.map((message) => message.content.text),
  completion: completion.values,
  asked,
  failed,
  tools: tools.map((tool) => tool.name),
}));
await client.close();
