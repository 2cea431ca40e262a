'use strict';

// `uniflake/testing`. testing.d.ts has the docs.

const { flag } = require('./convert.js');
const { InvalidInputError } = require('./errors.js');
const { DISPOSE, addon, fakes } = require('./native.js');

/** @import { FakeOptions, TestContext } from './testing' */

/**
 * The context's way to run something when its test ends, if this is a context.
 * @param {any} context
 * @returns {((end: () => void) => void) | undefined}
 */
function endHook(context) {
  const hook = context?.onTestFinished ?? context?.after;
  return typeof hook === 'function' ? hook.bind(context) : undefined;
}

/**
 * @param {TestContext | FakeOptions} [first]
 * @param {FakeOptions} [second]
 */
function fakeIds(first, second) {
  const atEnd = endHook(first);
  const options = /** @type {FakeOptions} */ ((atEnd ? second : first) ?? {});
  const isMisplaced = !atEnd && second !== undefined;
  if (isMisplaced || typeof options !== 'object' || Object.keys(options).some((key) => key !== 'followClock')) {
    throw new InvalidInputError("fakeIds() takes node:test's or vitest's context, then { followClock }; both are optional");
  }
  const fake = { followsClock: flag('followClock', options.followClock) };

  function restore() {
    if (!fakes.includes(fake)) return;
    fakes.splice(fakes.indexOf(fake), 1);
    addon.endFake();
  }

  atEnd?.(restore);
  fakes.push(fake);
  addon.beginFake();
  return { restore, [DISPOSE]: restore };
}

exports.fakeIds = fakeIds;
