import createClient from "openapi-fetch";
import type { paths } from "./threadkeep.js";

declare const process: { env: Record<string, string> };

const client = createClient<paths>({
  baseUrl: new URL(process.env.BASE_URL).origin,
  headers: { Authorization: `Bearer ${process.env.KEY}` },
});
const params = { path: { user: "team/ana" } };

await client.POST("/v1/users/{user}/messages", { params, body: { messages: [{ text: "The spare key is under the mat." }] } });
const { data } = await client.POST("/v1/users/{user}/search", { params, body: { query: "spare key" } });
// @ts-expect-error: a search needs a query
const { error } = await client.POST("/v1/users/{user}/search", { params, body: { k: 3 } });
console.log(JSON.stringify([data?.hits[0].text, error?.error.code]));
