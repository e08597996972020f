// Fixes the sample repository through `mayfly mcp` with the official client, and prints what it saw.
// Usage: node official_mcp_client.mjs LIBRARY-FOLDER legacy|VERSION COMMAND...

import { createRequire } from "node:module";

const [folder, version, command, ...args] = process.argv.slice(2);
const require = createRequire(`${folder}/`);
const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

const mode = version === "legacy" ? version : { pin: version };
const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
await client.listTools(); // From now on it holds each result to its tool's output schema.

const seen = { version: client.getNegotiatedProtocolVersion(), progress: [] };
async function call(verb, parameters, options = {}) {
  const onprogress = ({ message }) => seen.progress.push(message);
  const result = await client.callTool(
    { name: `workbench_${verb}`, arguments: parameters }, { onprogress, ...options });
  return result.structuredContent ?? JSON.parse(result.content[0].text);
}

seen.widened = await call("create", { spec: { network: { allow: ["example.com"] } } });
const { workbench_id } = await call("create", { name: "fix", objective: "Fix the app" });
const inside = (verb, parameters, options) => call(verb, { workbench_id, ...parameters }, options);

const abort = new AbortController();
const slow = inside("exec", { command: "echo $$ > /tmp/new; mv /tmp/new /tmp/pid; exec sleep 300" },
  { signal: abort.signal }).catch(() => "cancelled");
await inside("exec", { command: "until [ -e /tmp/pid ]; do sleep 0.02; done" });
abort.abort();
seen.slow = await slow;
seen.gone = await inside("exec", { command: "while kill -0 $(cat /tmp/pid); do sleep 0.02; done" });

await inside("write", { path: "src/app.sh", content: "echo nearly\n" });
seen.rejected = await inside("finish");
await inside("edit", { path: "src/app.sh", old_text: "nearly", new_text: "fixed" });
seen.read = await inside("read", { path: "src/app.sh" });
seen.tested = await inside("exec", { command: "sh tests/run.sh" });
seen.diff = await inside("diff");
seen.finished = await inside("finish");
await client.close();
console.log(JSON.stringify(seen));
