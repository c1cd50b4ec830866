// Takes the official TypeScript clients from a pending refund to its result, in each revision, and prints what they saw.
// Usage: node approval.mjs BASE_URL
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as OldTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

const base = process.argv[2];
const url = new URL(`${base}/mcp`);
const info = { name: 'approval', version: '1.0.0' };
const options = { requestInit: { headers: { Authorization: 'Bearer ann' } } };
setTimeout(() => process.exit(1), 30_000).unref();

async function refund(client, transport) {
  await client.connect(transport);
  // A client checks a result against the schema that it has listed.
  await client.listTools();
  const { structuredContent: { status, request } } = await client.callTool({ name: 'refund', arguments: { amount: 50 } });
  const look = async () => JSON.parse((await client.callTool({ name: 'request_status', arguments: { id: request } })).content[0].text);
  const before = await look();
  await fetch(`${base}/requests/${request}/approve`, { method: 'POST', headers: { Authorization: 'Bearer max' } });
  const after = await look();
  const revision = transport.protocolVersion;
  await client.close();
  return [revision, status, before.status, after.status, after.result];
}

const current = (settings) => refund(new Client(info, settings), new StreamableHTTPClientTransport(url, options));
const seen = [];
for (const revision of ['2025-03-26', '2025-06-18', '2025-11-25']) {
  seen.push(await current({ versionNegotiation: { mode: 'legacy' }, supportedProtocolVersions: [revision] }));
}
seen.push(await refund(new OldClient(info), new OldTransport(url, options)));
seen.push(await current({ versionNegotiation: { mode: 'auto' } }));
console.log(JSON.stringify(seen));
