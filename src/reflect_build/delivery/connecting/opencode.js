// __SIGNED__, which replaces any edit. It does nothing
// until that has been run on this machine, in the project that is open.
import { execFile } from "node:child_process"
import { homedir } from "node:os"
import { join } from "node:path"

const LAUNCHER = join(homedir(), "__LAUNCHER__")
const EVENTS = __EVENTS__

function run(event, flags) {
  return new Promise((resolve) => {
    const words = ["hook", "opencode", ...flags, "__VIA__"]
    const hook = execFile(LAUNCHER, words, { timeout: 10000 }, (_, reply) => resolve(reply))
    hook.stdin.on("error", () => {}).end(JSON.stringify(event))
  })
}

export const ReflectBuild = async ({ client, directory }) => {
  async function ask(name, session, fields = {}, ...flags) {
    if (fields.tool_name && !EVENTS[name].split("|").includes(fields.tool_name)) return {}
    try {
      const event = { hook_event_name: name, session_id: session, cwd: directory, ...fields }
      const { systemMessage: message, hookSpecificOutput } = JSON.parse(await run(event, flags))
      if (message) client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {})
      return hookSpecificOutput ?? {}
    } catch {
      return {}
    }
  }
  const call = ({ tool, callID }, args) => ({ tool_name: tool, tool_use_id: callID, tool_input: args })

  return {
    async event({ event: { type, properties } }) {
      const session = properties?.sessionID ?? properties?.info?.id
      if (type === "session.created") await ask("SessionStart", session)
      if (type === "session.compacted") await ask("SessionStart", session, { source: "compact" })
      if (type === "session.idle") await ask("SessionEnd", session, {}, "--refresh")
    },
    async "chat.message"({ sessionID }, { message, parts }) {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      const prompt = typed.map((part) => part.text).join("\n")
      const { additionalContext: text } = await ask("UserPromptSubmit", sessionID, { prompt })
      // Parts are read in the order of their ids.
      const place = { id: `${parts.at(-1)?.id}r`, sessionID, messageID: message.id }
      if (text) parts.push({ ...place, type: "text", text, synthetic: true })
    },
    async "tool.execute.before"(input, { args }) {
      const reply = await ask("PreToolUse", input.sessionID, call(input, args))
      if (reply.permissionDecision === "deny") throw new Error(reply.permissionDecisionReason)
    },
    async "tool.execute.after"(input, result) {
      const tool_response = { output: result?.output, exit: result?.metadata?.exit }
      const fields = { ...call(input, input.args), tool_response }
      const { additionalContext: text } = await ask("PostToolUse", input.sessionID, fields)
      if (text) result.output += `\n\n${text}`
    },
  }
}
