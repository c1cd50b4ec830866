import { gateway as address } from '../api.js';
import { badge, code, el, facts, note, section } from '../dom.js';
import { t } from '../words.js';

export default function overview(gateway) {
  const [gate, advice] = {
    active: [t('Open'), ''],
    disabled: [t('Switched off'), t('Set mcp.enabled to true in the map.')],
    not_installed: [t('Not installed'), t('Add an mcp section to the map.')],
    unlicensed: [t('Unlicensed'), t('Check mcp.license in the map.')],
  }[gateway.gate];
  const mode = gateway.read_only
    ? [badge(t('On'), 'good'), ' ', t('Agents cannot change data. Only an edit of the map lifts this.')]
    : [badge(t('Off'), 'warn'), ' ', t('Agents can change what their rights allow.')];
  const state = facts([
    [t('Gate for agents'), [badge(gate, advice ? 'bad' : 'good'), ' ', advice]],
    [t('Read-only mode'), mode],
    [t('Your sign-in'), gateway.is_read_only_caller && t('It can only read.')],
    [t('Revision of the map'), el('code', gateway.revision)],
  ]);
  return [section(t('State'), state), section(t('Connect an agent'), setup(gateway))];
}

function setup({ endpoint, public_endpoint: publicEndpoint, server_name: name }) {
  if (endpoint === null) return note(t('This user cannot connect an agent. That needs an open gate and, by default, the group NATIVE_MCP_CLIENT.'));
  const server = { type: 'http', url: address + endpoint, headers: { Authorization: 'Bearer TOKEN' } };
  const bySignIn = publicEndpoint && [note(t('A client that can open a sign-in page needs only this address.')), code(publicEndpoint)];
  return [bySignIn, note(t('Put this in the client’s settings, with the agent’s own token.')), code(JSON.stringify({ mcpServers: { [name]: server } }, null, 2))];
}
