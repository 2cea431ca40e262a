import type { Decoded, Id } from './index';

export { ConfigError, InvalidInputError, UniflakeError } from './index';
export type { Decoded, Id };

/** A layout as plain data. A Layout is one, and so is its JSON. It is read once, at its first use. */
export interface LayoutData {
  readonly epochMs: number;
  readonly tickMs: number;
  /** Widths from the highest bits down, with `time` first. */
  readonly fields: Readonly<Record<string, number>>;
}

/** The presets by name. For another epoch, use `{ ...presets.twitter, epochMs }`. */
export const presets: Readonly<Record<string, LayoutData>>;

/** For `ids.map(decode)`. */
export function decode(id: Id, index: number, ids: readonly unknown[]): Decoded;
/** Takes an ID apart, under a preset's name or a layout's data. The default is `twitter`. */
export function decode(id: Id, layout?: string | LayoutData): Decoded;
/** Reads an ID in strict decimal. A number that has lost digits is refused. */
export function parseId(text: Id): bigint;
/** 13 lower-case characters of Crockford's base32. */
export function toBase32(id: Id): string;
export function fromBase32(text: string): bigint;
