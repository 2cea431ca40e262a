// What bindings/node exports. Private to the package.

export interface Typed {
  typeName: string;
  text: string;
}

export interface Options {
  given: Record<string, Typed>;
  variables: Record<string, string>;
}

export interface NewCounter {
  name: string;
  mode: string;
  start: string;
  block: string;
  ifMissing: boolean;
}

/** A promise if `isAsync` was set. */
export type Outcome<A extends boolean> = A extends true ? Promise<BigUint64Array> : BigUint64Array;

export interface Source {
  /** A function that puts an ID in `mailbox[0]`, or 0 if getting one means waiting. */
  drawer(mailbox: BigUint64Array): () => void;
  nextIds<A extends boolean>(count: string, isAsync: A): Outcome<A>;
  close(): void;
}

export interface Generator extends Source {
  /** As `drawer`, for the value that the caller has left in the mailbox as a float. */
  drawerFor(mailbox: BigUint64Array): () => void;
  nextIdsFor<A extends boolean>(value: string, count: string, isAsync: A): Outcome<A>;
  nextBase32(): string;
  nextSpacedId(): string;
  nextNumber(): number;
  uniqid(moreEntropy: boolean): string;
  layout(): string;
  status(): string;
}

export interface Cipher {
  encrypt(id: string): bigint;
  decrypt(id: string): bigint;
}

export interface Backfill {
  layout(): string;
  idsAt(unixMs: Float64Array, values: string[] | undefined): BigUint64Array;
  close(): void;
}

export interface DailyCounter {
  nextString(): string;
  /** One number, for `dailyText` to write. */
  nextNumberAsync(): Promise<BigUint64Array>;
  close(): void;
}

export interface PublicIds {
  prefix(): string;
  encode(id: string): string;
  decode(text: string): bigint;
}

export interface Addon {
  MAX_BATCH: number;
  Generator: new (options?: Options) => Generator;
  Counter: new (options: Options, name: string, mode: string) => Source;
  Cipher: {
    new (key: Uint8Array, tweak: Uint8Array, bits: string): Cipher;
    fromHex(key: string, tweak: Uint8Array, bits: string): Cipher;
  };
  Backfill: new (options: Options) => Backfill;
  DailyCounter: new (options: Options, name: string, tz: string) => DailyCounter;
  PublicIds: new (prefix: string, keys: Uint8Array[]) => PublicIds;
  configure(options: Options): string;
  /** Offers the default generator these settings, which it ignores once it is open. */
  offerSettings(options: Options): void;
  defaultLayout(): string;
  /** The environment variables on which the layout of an unopened generator depends. */
  layoutVariables(): string[];
  /** A function that puts in `mailbox[0]` how often generators have been opened or given settings. */
  changeCounter(mailbox: BigUint64Array): () => void;
  beginFake(): void;
  endFake(): void;
  setFakeTime(unixMs: number | undefined): void;
  isFaking(): boolean;
  variables(): string[];
  queueWarnings(): void;
  takeWarning(): string | null;
  layoutJson(layout: string): string;
  presetNames(): string[];
  /** Refuses an ID that does not fit the layout. */
  parseIdOf(id: string, layout: string): bigint;
  /** Refuses an ID that does not fit a signed 64-bit column. */
  parseKey(text: string): bigint;
  idAt(time: string, layout: string, isMax: boolean): bigint;
  parseTime(text: string): number;
  compose(unixMs: number, node: string, sequence: string, layout: string): bigint;
  toDated(id: string, tz: string, layout: string): string;
  fromDated(text: string, tz: string, layout: string): bigint;
  dailyText(number: string): string;
  parseDaily(text: string): string;
  parseId(text: string): bigint;
  toBase32(id: string): string;
  fromBase32(text: string): bigint;
  uuid4(): string;
  uuid7(): string;
  objectId(): string;
  unixMsOf(text: string): number;
  runCommand(args: string[]): number;
  storeDdl(store: string): string;
  initStore<A extends boolean>(options: Options, nodes: string | undefined, ifMissing: boolean, isAsync: A): Outcome<A>;
  recoverStore<A extends boolean>(options: Options, nodes: string | undefined, isAsync: A): Outcome<A>;
  createCounter<A extends boolean>(options: Options, counter: NewCounter, isAsync: A): Outcome<A>;
}
