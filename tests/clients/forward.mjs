// Uses the tools of the server `everything` through the gateway with the official TypeScript client, and prints what it saw.
// Usage: node forward.mjs URL TOKEN
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';

const [url, token] = process.argv.slice(2);
setTimeout(() => process.exit(1), 60_000).unref();
const client = new Client({ name: 'forward', version: '1.0.0' }, { versionNegotiation: { mode: 'auto' } });
const requestInit = { headers: { Authorization: `Bearer ${token}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));

// The client checks a structured result against the schema in this list.
await client.listTools();
const call = (name, values, options) => client.callTool({ name: `everything_${name}`, arguments: values }, options);
const picture = (await call('get-tiny-image', {})).content.find((item) => item.type === 'image');
const weather = await call('get-structured-content', { location: 'Chicago' });
const progress = [];
const onprogress = (update) => progress.push(update.progress);
await call('trigger-long-running-operation', { duration: 0.6, steps: 3 }, { onprogress });
const { resources } = await client.listResources();
const page = await client.readResource({ uri: resources.find((resource) => resource.uri.endsWith('/features.md')).uri });
const blob = await client.readResource({ uri: 'demo://resource/dynamic/blob/7' });
const prompt = await client.getPrompt({ name: 'everything_args-prompt', arguments: { city: 'Oslo' } });

console.log(JSON.stringify({
  picture: [picture.mimeType, atob(picture.data).slice(1, 4)],
  weather: Object.keys(weather.structuredContent),
  progress: progress.slice(0, 2),
  page: page.contents[0].mimeType,
  blob: atob(blob.contents[0].blob).split(':')[0],
  prompt: prompt.messages[0].content.text,
}));
await client.close();
