// A chat through Tersa with the official Node `openai` package.
//
// Two things differ from a direct call: the base URL, and `user`, which lets Tersa remember.
//
//     npm install --prefix examples/node
//     node examples/node/chat.mjs --user ana "I prefer my reports as PDF."
//     node examples/node/chat.mjs --user ana "Prepare the sales report."

import { createInterface } from "node:readline";
import { parseArgs } from "node:util";

import OpenAI from "openai";

const { values: options, positionals: turns } = parseArgs({
  allowPositionals: true,
  options: {
    "base-url": { type: "string", default: process.env.OPENAI_BASE_URL ?? "http://127.0.0.1:8484/v1" },
    model: { type: "string", default: "gpt-5.4-mini" },
    user: { type: "string", default: "ana" },
    "no-stream": { type: "boolean", default: false },
  },
});
const client = new OpenAI({ baseURL: options["base-url"] });

/** Sends the whole history, as any client does, and yields the answer as it arrives. */
async function* answer(messages) {
  const request = { model: options.model, user: options.user, messages };
  if (options["no-stream"]) {
    yield (await client.chat.completions.create(request)).choices[0].message.content ?? "";
    return;
  }
  // Without include_usage, Tersa's report has to estimate.
  const stream = await client.chat.completions.create({ ...request, stream: true, stream_options: { include_usage: true } });
  for await (const chunk of stream) {
    yield chunk.choices[0]?.delta.content ?? "";
  }
}

const history = [{ role: "system", content: "You are a helpful assistant." }];
for await (const turn of turns.length > 0 ? turns : createInterface({ input: process.stdin })) {
  if (turn.trim() === "") continue;
  history.push({ role: "user", content: turn });
  let content = "";
  for await (const piece of answer(history)) {
    process.stdout.write(piece);
    content += piece;
  }
  process.stdout.write("\n");
  history.push({ role: "assistant", content });
}
