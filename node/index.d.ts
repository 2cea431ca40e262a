/** An ID as a bigint, as decimal text, or as a number that is an exact integer. */
export type Id = bigint | string | number;
/** A Layout, a preset's name, or the one-line text form. */
export type LayoutLike = Layout | string;
/** What a call puts in the layout's field that is written with `@`, such as a shard's number. */
export type FieldValue = number | bigint;
/** A store's URL, several for a counter that fails over, or undefined for UNIFLAKE_STORE. */
export type Stores = string | readonly string[] | undefined;
export type ErrorKind =
  | 'invalid_input' | 'config' | 'clock' | 'state' | 'node_conflict' | 'store' | 'exhausted' | 'internal';
/** `recovering`: the store is closed after a failover or a loss of data, for longer than a call waits. */
export type ErrorReason = 'exists' | 'missing' | 'unreachable' | 'recovering';

/** Any failure. The message names the cause and the fix. */
export class UniflakeError extends Error {
  protected constructor();
  readonly kind: ErrorKind;
  /** Which case of a `store` error this is, where that is known. */
  readonly reason: ErrorReason | null;
}

/** An argument is malformed or out of range. */
export class InvalidInputError extends UniflakeError {
  constructor(message: string, options?: { cause?: unknown });
  readonly kind: 'invalid_input';
}
/** A setting is malformed, or at odds with another or with a running process. */
export class ConfigError extends UniflakeError {
  constructor(message: string, options?: { cause?: unknown });
  readonly kind: 'config';
}
/** The clock is too far off to work with. */
export class ClockError extends UniflakeError {
  constructor(message: string, options?: { cause?: unknown });
  readonly kind: 'clock';
}
/** The state directory or file cannot be used. */
export class StateError extends UniflakeError {
  constructor(message: string, options?: { cause?: unknown });
  readonly kind: 'state';
}
/** This node is in use through another state file on this machine. */
export class NodeConflictError extends UniflakeError {
  constructor(message: string, options?: { cause?: unknown });
  readonly kind: 'node_conflict';
}
/** The store cannot be reached, is not set up, or refused the request. */
export class StoreError extends UniflakeError {
  constructor(message: string, options?: { cause?: unknown; reason?: ErrorReason });
  readonly kind: 'store';
}
/** A layout, counter or pool of nodes has run out. */
export class ExhaustedError extends UniflakeError {
  constructor(message: string, options?: { cause?: unknown });
  readonly kind: 'exhausted';
}
/** A bug in uniflake. */
export class InternalError extends UniflakeError {
  constructor(message: string, options?: { cause?: unknown });
  readonly kind: 'internal';
}

// As in @types/node, so that a program needs neither that nor the library esnext.disposable.
declare global {
  interface SymbolConstructor {
    readonly dispose: unique symbol;
  }
}

/**
 * A setting that is not given comes from its environment variable, such as UNIFLAKE_STATE_DIR, or
 * else from the settings file.
 */
export interface StoreSettings {
  /**
   * The first and last node that the store leases, such as `'0-999'`. With it, the store sets itself up,
   * and again after it has been emptied. Every machine must have the same.
   */
  pool?: string | [number, number];
  /** The directory whose users share one stream of IDs. */
  stateDir?: string;
  /** The settings file, or none when empty. The default is /etc/uniflake.toml. */
  config?: string;
  /** The length that a lease grows to. The default and the limit is 10 minutes. */
  leaseMs?: number;
  /** How long a call waits for the store's answer. The default is 3000. */
  storeTimeoutMs?: number;
  /** How far the clock may be from the store's. The default and the limit is 30000. */
  maxSkewMs?: number;
}

export interface Settings extends StoreSettings {
  /** The default is `twitter`. */
  layout?: LayoutLike;
  /** A number, named parts such as `{ datacenter: 1, worker: 2 }`, or `'random'`. */
  node?: number | string | Record<string, number>;
  /** The URL of the database that leases nodes. */
  store?: string;
  /** How far a burst may take IDs' times past the clock. The default is 1000. */
  maxLeadMs?: number;
  /** An existing ID that every new one must exceed. */
  after?: Id;
  /** Accepted, but has no effect. */
  maxNodes?: number;
  /** Refuse a random node everywhere, unless `node` asks for one. The default is false. */
  strict?: boolean;
}

export interface Status {
  layout: string;
  /** Null until a node has been chosen or leased, or if the layout has no node field. */
  node: number | null;
  nodeSource: 'set' | 'random' | 'lease' | 'none' | 'fake';
  /** How far IDs are assured to be unique, in words. */
  assurance: string;
  stateFile: string;
  /** Where the machine's table of nodes is. Without one, each state directory counts as a machine. */
  nodeTable: string | null;
  /** How far the last ID's time is past the clock. */
  leadMs: number;
  maxLeadMs: number;
  /** Null unless it is set. */
  maxNodes: number | null;
  /** The store's URL, without user or password. */
  store: string | null;
  /** Names the store, whatever its address. Leased IDs are unique only among those who show the same one. */
  storeId: string | null;
  leaseEndMs: number | null;
  /** Why the last call to the store failed, if it did, in whichever process shares the state file. */
  storeError: string | null;
  /** When the layout runs out. */
  lastDate: string;
}

/** An ID's parts. In JSON, its `id` is a string. `{ ...decoded }` gives a plain object. */
export interface Decoded {
  id: bigint;
  unixMs: number;
  time: Date;
  node: number;
  sequence: number;
  /** Every field below the time, by name, without any `@`. */
  fields: Record<string, number>;
}

export interface LayoutParts {
  epochMs?: number;
  tickMs?: number;
  /**
   * Widths from the highest bits down: `time` first, then `sequence` and the node's parts. One name
   * may start with `@`, for a field that each call fills.
   */
  fields?: Record<string, number> | [string, number][];
}

/** An epoch, a tick and named fields. */
export class Layout {
  constructor(presetOrText: string, parts?: Pick<LayoutParts, 'epochMs'>);
  constructor(parts: LayoutParts);
  /** The preset's name, if this is one. */
  readonly name: string | null;
  readonly epochMs: number;
  readonly tickMs: number;
  readonly fields: Record<string, number>;
  readonly bits: number;
  readonly nodeCount: number;
  /** The last millisecond in which it can generate. */
  readonly lastUnixMs: number;
  /** The one-line text form. */
  toString(): string;
}

/** The most IDs that one call returns. */
export const MAX_BATCH: number;

/**
 * Replaces the default generator's settings, for every thread and for child processes. If refused, the
 * former ones stay. The node or store stays unless these name one, and new generators inherit it.
 */
export function configure(settings?: Settings): void;
/** An ID from the default generator. */
export function nextId(): bigint;
/** As nextId, but any waiting for the store, the disk or the clock is done off the event loop. */
export function nextIdAsync(): Promise<bigint>;
/** Increasing IDs, at most MAX_BATCH. */
export function nextIds(count: number): bigint[];
export function nextIdsAsync(count: number): Promise<bigint[]>;
/**
 * An ID that holds `value` in the layout's field that is written with `@`, as in `@shard:6`. Only
 * the calls that end in `For` or `ForAsync` draw from such a layout, and they draw from no other.
 */
export function nextIdFor(value: FieldValue): bigint;
export function nextIdForAsync(value: FieldValue): Promise<bigint>;
/** Increasing IDs that hold `value`, at most MAX_BATCH. */
export function nextIdsFor(value: FieldValue, count: number): bigint[];
export function nextIdsForAsync(value: FieldValue, count: number): Promise<bigint[]>;
/**
 * A key for MySQL or MariaDB, whose AUTO_INCREMENT gives a row that comes without one the largest key plus
 * one. The numbers after this ID are left unused for such rows.
 */
export function nextSpacedId(): bigint;
/** An ID in decimal, which is safe in JSON. */
export function nextString(): string;
/** An ID as 13 sortable characters. */
export function nextBase32(): string;
/** An ID as a number. Refused unless the layout has 53 bits or fewer, as `js53` does. */
export function nextNumber(): number;
/** An ID in the format of PHP's uniqid(). */
export function uniqid(prefix?: string, moreEntropy?: boolean): string;
export function status(): Status;

/** The same calls with their own settings. Cheap to make. */
export class IdGenerator {
  constructor(settings?: Settings);
  nextId(): bigint;
  nextIdAsync(): Promise<bigint>;
  nextIds(count: number): bigint[];
  nextIdsAsync(count: number): Promise<bigint[]>;
  nextIdFor(value: FieldValue): bigint;
  nextIdForAsync(value: FieldValue): Promise<bigint>;
  nextIdsFor(value: FieldValue, count: number): bigint[];
  nextIdsForAsync(value: FieldValue, count: number): Promise<bigint[]>;
  nextSpacedId(): bigint;
  nextString(): string;
  nextBase32(): string;
  nextNumber(): number;
  uniqid(prefix?: string, moreEntropy?: boolean): string;
  /** Takes an ID apart under this generator's layout. */
  decode(id: Id): Decoded;
  status(): Status;
  readonly layout: Layout;
  /** Releases what it holds at once, without waiting for the garbage collector. */
  close(): void;
  /** Calls close(), for `using`. */
  [Symbol.dispose](): void;
}

export interface BackfillSettings extends Settings {
  /** A node that has never issued live IDs. It is not read from UNIFLAKE_NODE or the settings file. */
  node: number | string | Record<string, number>;
}

/** Unique IDs that carry past times, for rows that are older than their IDs. */
export class Backfill {
  /** Refuses a node that it can see is live or in a pool, for which it may call the store. */
  constructor(settings: BackfillSettings);
  /** As idsAt, for one time. */
  idAt(time: Date | string, value?: FieldValue): bigint;
  /**
   * An ID for each time, at most MAX_BATCH. The times may be in any order, but none may be before the
   * second that an earlier call reached. Text must carry a zone. A layout with an `@` field needs
   * `values`, with one for each time.
   */
  idsAt(times: Iterable<Date | string>, values?: Iterable<FieldValue>): bigint[];
  readonly layout: Layout;
  /** Releases what it holds at once. Later calls are refused. */
  close(): void;
  /** Calls close(), for `using`. */
  [Symbol.dispose](): void;
}

/** For `ids.map(decode)`. */
export function decode(id: Id, index: number, array: readonly unknown[]): Decoded;
/** Takes an ID apart, under `layout` or else that of the default generator. */
export function decode(id: Id, layout?: LayoutLike): Decoded;
/**
 * The inverse of decode. It makes no promise that the ID is unique: Backfill does. `node` is a
 * number, or named parts such as `{ datacenter: 1, worker: 2 }`, of which an `@` field is one.
 * `sequence` is 0 by default.
 */
export function compose(
  time: Date | string,
  node: number | bigint | string | Record<string, number>,
  sequence?: number | bigint,
  layout?: LayoutLike,
): bigint;
/** Reads an ID in strict decimal. A number that has lost digits is refused. */
export function parseId(text: Id): bigint;
/** 13 lower-case characters of Crockford's base32. */
export function toBase32(id: Id): string;
export function fromBase32(text: string): bigint;
/** For `ids.map(toDated)`. */
export function toDated(id: Id, index: number, array: readonly unknown[]): string;
/** An ID as digits that start YYYYMMDDhhmmss in a zone, such as `'Asia/Shanghai'`. The default is UTC. */
export function toDated(id: Id, tz?: string, layout?: LayoutLike): string;
/** For `texts.map(fromDated)`. */
export function fromDated(text: string, index: number, array: readonly unknown[]): bigint;
/** Reads what toDated wrote with this zone and layout. It ignores hyphens and spaces. */
export function fromDated(text: string, tz?: string, layout?: LayoutLike): bigint;
/** For `times.map(minIdAt)`. */
export function minIdAt(time: Date | string, index: number, array: readonly unknown[]): bigint;
/** The smallest ID of the tick that holds `time`. Text must carry a zone. */
export function minIdAt(time: Date | string, layout?: LayoutLike): bigint;
/** For `times.map(maxIdAt)`. */
export function maxIdAt(time: Date | string, index: number, array: readonly unknown[]): bigint;
/** The largest ID of the tick that holds `time`. Text must carry a zone. */
export function maxIdAt(time: Date | string, layout?: LayoutLike): bigint;

export function uuid4(): string;
/** Each is larger than this process's last. */
export function uuid7(): string;
export function objectId(): string;
/** The time in a UUIDv7, an ObjectId or a uniqid. */
export function timeOf(text: string): Date;

export interface CipherOptions {
  /** Gives each table its own mapping. Not secret. */
  tweak?: Uint8Array | string;
  /** The width of the IDs and of the results: 20 to 64, by default 63. */
  bits?: number;
}

/** Maps IDs one-to-one onto others of the same width, which reveal neither time nor volume. */
export class IdCipher {
  /** `key` has 16, 24 or 32 bytes. */
  constructor(key: Uint8Array, options?: CipherOptions);
  /** `key` has 32, 48 or 64 hex digits. */
  static fromHex(key: string, options?: CipherOptions): IdCipher;
  encrypt(id: Id): bigint;
  decrypt(id: Id): bigint;
}

/** Writes IDs as a prefix, `_` and 17 characters that reveal neither time nor volume. */
export class PublicIds {
  /**
   * A key is 32, 48 or 64 hex digits, or else 16, 24 or 32 raw bytes. The last key encodes and all of
   * them decode, so only ever append one.
   */
  constructor(prefix: string, keys: readonly (string | Uint8Array)[]);
  readonly prefix: string;
  encode(id: Id): string;
  /** Text with a typo or another prefix is refused as `invalid_input`. */
  decode(text: string): bigint;
}

export interface IdSchemaOptions {
  /** Takes only these public IDs, and gives the plain ID. */
  publicIds?: PublicIds;
}

/** A validator by version 1 of Standard Schema. */
export interface IdSchema {
  readonly '~standard': {
    readonly version: 1;
    readonly vendor: 'uniflake';
    readonly validate: (value: unknown) =>
      | { readonly value: bigint; readonly issues?: undefined }
      | { readonly issues: readonly { readonly message: string }[] };
    readonly types?: { readonly input: Id; readonly output: bigint };
  };
}

/** Validates an ID from a request. It refuses rounded numbers, malformed text and anything over 2^63 - 1. */
export function idSchema(options?: IdSchemaOptions): IdSchema;

export interface StoreOptions extends StoreSettings {
  /** The first and the last node that may be leased. The default is all. */
  nodes?: [number, number] | string;
}

export interface InitStoreOptions extends StoreOptions {
  /** Leaves a store that is set up as it is, and opens any other by stages. It is safe in every deploy. */
  ifMissing?: boolean;
}

export type RecoverStoreOptions = StoreOptions;

/** Sets a new store up, and opens all its nodes at once. With the setting `pool`, no store needs this. */
export function initStore(store: string | undefined, options?: InitStoreOptions): void;
export function initStoreAsync(store: string | undefined, options?: InitStoreOptions): Promise<void>;
/** Reopens a store that has lost data, and returns the time from which it leases again. */
export function recoverStore(store: string | undefined, options?: RecoverStoreOptions): Date;
export function recoverStoreAsync(store: string | undefined, options?: RecoverStoreOptions): Promise<Date>;
/** The SQL that creates the tables, for `'mysql'`, `'postgres'` or a URL. */
export function storeDdl(store: string): string;

export interface CounterOptions extends StoreSettings {
  /** The default is `block`. */
  mode?: 'block' | 'ticket' | 'incr';
}

export interface CreateCounterOptions extends CounterOptions {
  /** The first ID. The default is 1. */
  start?: Id;
  /** The smallest block. The default is 1000; 1 gives strict order across machines. */
  block?: number;
  /** Leaves a counter that exists as it is. Not for production, where it would start a lost one again. */
  ifMissing?: boolean;
}

/** Sets a counter up, once. */
export function createCounter(store: Stores, name: string, options?: CreateCounterOptions): void;
export function createCounterAsync(store: Stores, name: string, options?: CreateCounterOptions): Promise<void>;

/** Small increasing integers from a database. Cheap to make. */
export class IdCounter {
  constructor(store: Stores, name: string, options?: CounterOptions);
  nextId(): bigint;
  nextIdAsync(): Promise<bigint>;
  nextIds(count: number): bigint[];
  nextIdsAsync(count: number): Promise<bigint[]>;
  /** Releases what it holds at once. Later calls are refused. */
  close(): void;
  /** Calls close(), for `using`. */
  [Symbol.dispose](): void;
}

export interface DailyCounterOptions extends StoreSettings {
  /** The zone whose midnight starts a day, such as `'Asia/Shanghai'`. The default is UTC. */
  tz?: string;
}

/** Short order numbers such as `261226-00042-3`: the date, the day's count and a check digit. */
export class DailyCounter {
  /** Opens a counter that createCounter has set up. */
  constructor(store: Stores, name: string, options?: DailyCounterOptions);
  /** Each is a trip to the store. */
  nextString(): string;
  /** As nextString, but off the event loop. */
  nextStringAsync(): Promise<string>;
  /** Releases what it holds at once. Later calls are refused. */
  close(): void;
  /** Calls close(), for `using`. */
  [Symbol.dispose](): void;
  /** Checks a number that someone has typed, and gives it as it was issued. It ignores hyphens and spaces. */
  static parse(text: string): string;
}
