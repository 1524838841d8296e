import OpenAI from "openai";

const client = new OpenAI({
  baseURL: process.env.BASE_URL,
  apiKey: process.env.KEY,
  defaultHeaders: { "X-Threadkeep-User": "José" },
  maxRetries: 0,
});
const asking = (content) => ({ model: "m", messages: [{ role: "user", content }] });

const whole = await client.chat.completions.create(asking("The spare key is under the mat."));
const streamed = await client.chat.completions.stream(asking("Where is the spare key?")).finalContent();
const error = await client.chat.completions.create(asking("And now?")).catch((error) => error);
const refusal = [error.status, error.code, error.headers.get("retry-after")];
console.log(JSON.stringify({ whole: whole.choices[0].message.content, streamed, refusal }));
