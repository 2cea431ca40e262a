// It declares Symbol.dispose.
import './index';

export interface FakeOptions {
  /** Gives IDs the time of `Date.now()`, which fake timers set. Otherwise they date from 2026-01-01. */
  followClock?: boolean;
}

/** The argument of a test in node:test or in vitest. */
export type TestContext = { after(end: () => void): void } | { onTestFinished(end: () => void): void };

export interface FakeIds {
  /** Ends this fake. A second call does nothing. */
  restore(): void;
  /** Calls restore(), for `using`. */
  [Symbol.dispose](): void;
}

/**
 * Gives every generator and counter of this thread fake IDs, with no state file, store or node. They
 * are the same in every run. The fake lasts until it is restored or disposed of.
 */
export function fakeIds(options?: FakeOptions): FakeIds;
/** The same, but the fake also ends with this test. */
export function fakeIds(context: TestContext, options?: FakeOptions): FakeIds;
