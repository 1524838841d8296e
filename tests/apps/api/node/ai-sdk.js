import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const threadkeep = createOpenAICompatible({ name: "threadkeep", baseURL: process.env.BASE_URL, apiKey: process.env.KEY });
const weather = tool({ inputSchema: z.object({ city: z.string() }), execute: ({ city }) => `Rain in ${city}` });

const messages = [];
const replies = [];
for (const content of ["How is the weather here?", "Thank you."]) {
  messages.push({ role: "user", content });
  const result = streamText({
    model: threadkeep("m"),
    headers: { "X-Threadkeep-User": "ana" },
    messages,
    tools: { weather },
    stopWhen: stepCountIs(5),
  });
  let reply = "";
  for await (const piece of result.textStream) reply += piece;
  replies.push(reply);
  messages.push(...(await result.response).messages);
}
console.log(JSON.stringify(replies));
