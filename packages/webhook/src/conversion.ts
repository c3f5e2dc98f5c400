// `@keelson/webhook/conversion`: converting one object, without the server.
export * from "./conversion/convert.ts";
