'use strict';

// Generated from the core by tests/test_node_decode.py. Do not edit.

const presets = {
  twitter: { epochMs: 1288834974657, tickMs: 1, fields: { time: 41, datacenter: 5, worker: 5, sequence: 12 } },
  discord: { epochMs: 1420070400000, tickMs: 1, fields: { time: 42, worker: 5, process: 5, sequence: 12 } },
  instagram: { epochMs: 1314220021721, tickMs: 1, fields: { time: 41, shard: 13, sequence: 10 } },
  sonyflake: { epochMs: 1409529600000, tickMs: 10, fields: { time: 39, sequence: 8, machine: 16 } },
  sonyflake2: { epochMs: 1735689600000, tickMs: 10, fields: { time: 39, sequence: 8, machine: 16 } },
  mastodon: { epochMs: 0, tickMs: 1, fields: { time: 48, sequence: 16 } },
  baidu: { epochMs: 1474300800000, tickMs: 1000, fields: { time: 29, worker: 21, sequence: 13 } },
  donkeyid: { epochMs: 0, tickMs: 1, fields: { time: 42, node: 12, sequence: 10 } },
  godruoyi: { epochMs: 1565251688000, tickMs: 1, fields: { time: 41, datacenter: 5, worker: 5, sequence: 12 } },
  tsid: { epochMs: 1577836800000, tickMs: 1, fields: { time: 42, node: 10, sequence: 12 } },
  tiktok: { epochMs: 0, tickMs: 1000, fields: { time: 32, node: 20, sequence: 12 } },
  js53: { epochMs: 1735689600000, tickMs: 1, fields: { time: 41, node: 5, sequence: 7 } },
  wide: { epochMs: 1735689600000, tickMs: 1, fields: { time: 41, node: 6, sequence: 16 } },
};

module.exports = { presets };
