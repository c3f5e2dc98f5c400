/** Writes one line: a message, with or without fields before it. An error goes under `err`. */
export interface LogMethod {
  (message: string): void;
  (fields: object, message: string): void;
}

/** A structured logger. A pino logger is one. */
export interface Logger {
  /** Logs a detail that is hidden by default. */
  readonly debug: LogMethod;
  /** Logs something that happens in normal work. */
  readonly info: LogMethod;
  /** Logs something that may need attention. */
  readonly warn: LogMethod;
  /** Logs a failure. */
  readonly error: LogMethod;
  /** Makes a logger that adds these fields to every line. */
  child(fields: Record<string, unknown>): Logger;
}
