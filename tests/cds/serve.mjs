// Serves the model with an empty database in memory. `cds-serve` would listen on every interface.
// Usage: node serve.mjs PORT
import cds from '@sap/cds';

await cds.plugins;
await cds.server({ in_memory: true, port: { host: '127.0.0.1', port: Number(process.argv[2]) } });
