<?php

declare(strict_types=1);

// Prints one JSON object: the median time of each call, in nanoseconds. The subjects take turns,
// so that a change in the machine's speed reaches all of them.

use Uniflake\Internal\Native;
use Uniflake\Uniflake;

require __DIR__ . '/../../php/autoload.php';

const ROUNDS = 31;
const CALLS = 10_000;
const TWITTER_EPOCH_MS = 1_288_834_974_657;
// Its sequence is wide enough that no call waits for the clock.
const PLAIN = 'epoch=2025-01-01,time:41,node:2,sequence:20';
const SHARDED = 'epoch=2025-01-01,time:41,node:2,sequence:16,@shard:4';

$id = 2_006_515_713_438_646_273;
$time = new DateTimeImmutable('2026-01-01T00:00:00.123Z');
$ffi = Native::ffi();

// Each has the default generator's layout, and a loop of its own, because calling a closure costs
// as much as some of these calls do.
$subjects = [
    'decode' => ['twitter', static function () use ($id): void {
        for ($left = CALLS; $left > 0; --$left) {
            $result = Uniflake::decode($id)->time;
        }
    }],
    'decode, named layout' => ['twitter', static function () use ($id): void {
        for ($left = CALLS; $left > 0; --$left) {
            $result = Uniflake::decode($id, 'discord')->time;
        }
    }],
    'decode by hand' => ['twitter', static function () use ($id): void {
        for ($left = CALLS; $left > 0; --$left) {
            $ms = ($id >> 22) + TWITTER_EPOCH_MS;
            $result = new DateTimeImmutable(sprintf('@%d.%03d', intdiv($ms, 1000), $ms % 1000));
        }
    }],
    'minIdAt' => ['twitter', static function () use ($time): void {
        for ($left = CALLS; $left > 0; --$left) {
            $result = Uniflake::minIdAt($time);
        }
    }],
    'minIdAt, named layout' => ['twitter', static function () use ($time): void {
        for ($left = CALLS; $left > 0; --$left) {
            $result = Uniflake::minIdAt($time, 'discord');
        }
    }],
    'minIdAt by hand' => ['twitter', static function () use ($time): void {
        for ($left = CALLS; $left > 0; --$left) {
            $result = ((int) $time->format('Uv') - TWITTER_EPOCH_MS) << 22;
        }
    }],
    'nextId' => [PLAIN, static function (): void {
        for ($left = CALLS; $left > 0; --$left) {
            $result = Uniflake::nextId();
        }
    }],
    'nextIdFor' => [SHARDED, static function (): void {
        for ($left = CALLS; $left > 0; --$left) {
            $result = Uniflake::nextIdFor(5);
        }
    }],
    'empty FFI call' => ['twitter', static function () use ($ffi): void {
        for ($left = CALLS; $left > 0; --$left) {
            $result = $ffi->uniflake_max_batch();
        }
    }],
    'empty FFI call with an argument' => ['twitter', static function () use ($ffi): void {
        for ($left = CALLS; $left > 0; --$left) {
            $result = $ffi->uniflake_string_free(null);
        }
    }],
];

$times = [];
for ($round = 0; $round < ROUNDS; ++$round) {
    foreach ($subjects as $name => [$layout, $loop]) {
        Uniflake::configure(layout: $layout);
        $start = hrtime(true);
        $loop();
        $times[$name][] = (hrtime(true) - $start) / CALLS;
    }
}

echo json_encode(array_map(static function (array $each): float {
    sort($each);
    return round($each[intdiv(ROUNDS, 2)], 1);
}, $times)), "\n";
