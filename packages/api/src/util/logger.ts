/** Writes one line: a message, with or without fields before it. An error goes under `err`. */
export interface LogMethod {
  (message: string): void;
  (fields: object, message: string): void;
}

/** A structured logger. A pino logger is one. */
export interface Logger {
  readonly debug: LogMethod;
  readonly info: LogMethod;
  readonly warn: LogMethod;
  readonly error: LogMethod;
  child(fields: Record<string, unknown>): Logger;
}
