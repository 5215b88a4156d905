// The "client" that the suite starts for each scenario. It hands the scenario to main.ts, which has the kit loaded.
const { MCP_DRIVER_URL = '', MCP_CONFORMANCE_SCENARIO: name, MCP_CONFORMANCE_CONTEXT = '{}' } = process.env;
const body = JSON.stringify({ ...JSON.parse(MCP_CONFORMANCE_CONTEXT), name, url: process.argv.at(-1) });
const response = await fetch(MCP_DRIVER_URL, { method: 'POST', body });
console.log(await response.text());
process.exitCode = response.ok ? 0 : 1;
