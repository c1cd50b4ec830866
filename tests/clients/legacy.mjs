// Takes an official TypeScript client of 2025 through questions, progress and a changed list, and prints what it saw.
// Usage: node legacy.mjs URL_OR_BINARY MAP
import { readFileSync, writeFileSync } from 'node:fs';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ElicitRequestSchema, ToolListChangedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';

const [target, map] = process.argv.slice(2);
const transport = target.startsWith('http')
  ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers: { Authorization: 'Bearer anna' } } })
  : new StdioClientTransport({ command: target, args: ['stdio', '--as', 'anna', '-c', map] });
const client = new Client({ name: 'legacy', version: '1.0.0' }, { capabilities: { elicitation: {} } });
setTimeout(() => process.exit(1), 30_000).unref();

const asked = [];
client.setRequestHandler(ElicitRequestSchema, async ({ params }) => {
  asked.push(params.message);
  const content = 'amount' in params.requestedSchema.properties ? { amount: 10 } : { ok: true };
  return params.message === 'Cancel order 2?' ? { action: 'decline' } : { action: 'accept', content };
});
const changed = new Promise((resolve) => client.setNotificationHandler(ToolListChangedNotificationSchema, resolve));
await client.connect(transport);

const failed = [];
for (const [name, id] of [['cancel_order', 1], ['cancel_order', 2], ['refund', 1]]) {
  failed.push((await client.callTool({ name, arguments: { id } })).isError);
}

// This client handles a result before the notifications that it has read together with it.
const progress = [];
const { onmessage } = transport;
transport.onmessage = (message, extra) => {
  if (message.method === 'notifications/progress') progress.push(message.params.progress);
  onmessage(message, extra);
};
await client.callTool({ name: 'steps' }, undefined, { onprogress() {} });

writeFileSync(map, readFileSync(map, 'utf8').replace('read_only: false', 'read_only: true'));
await changed;
const { tools } = await client.listTools();

console.log(JSON.stringify({ asked, failed, progress, tools: tools.map((tool) => tool.name) }));
await client.close();
