import { defineUserTools } from 'rekindle/firebase';
import { lights } from './tools/lights.js';

export const userTools = defineUserTools({
  // The only hosts that users' tools can reach. Set ALLOWED_TOOL_HOSTS in functions/.env.
  allowHosts: () => process.env.ALLOWED_TOOL_HOSTS?.match(/[^\s,]+/g) ?? [],
  // Lets users sign in to MCP servers. Set SITE_URL to a site whose /mcp-connected page calls returnFromPopup().
  connections() {
    const site = process.env.REKINDLE_CONSOLE_URL ?? process.env.SITE_URL;
    return site ? { mcpRedirectUri: new URL('/mcp-connected', site).href } : undefined;
  },
  catalog: [lights],
});
