<?php

declare(strict_types=1);

// Makes the calls that support/process.py sends, one JSON line each.

use Uniflake\IdGenerator;
use Uniflake\Uniflake;
use Uniflake\UniflakeException;

require __DIR__ . '/../../php/autoload.php';

set_error_handler(static fn (int $level, string $message) => throw new ErrorException($message));

$objects = [];
$camel = static fn (string $name): string => lcfirst(str_replace('_', '', ucwords($name, '_')));

$read = static function (mixed $value) use (&$read, &$objects): mixed {
    return !is_array($value) ? $value : match (array_key_first($value)) {
        '$int' => filter_var($value['$int'], FILTER_VALIDATE_INT) ?: $value['$int'],
        '$float' => (float) $value['$float'],
        '$bytes' => hex2bin($value['$bytes']),
        '$time' => new DateTimeImmutable($value['$time']),
        '$object' => $objects[$value['$object']],
        default => array_map($read, $value),
    };
};

$write = static function (mixed $value) use (&$write, &$objects): mixed {
    return match (true) {
        $value instanceof DateTimeInterface => ['$time' => $value->format('Y-m-d\TH:i:s.uP')],
        is_object($value) => ['$object' => array_push($objects, $value) - 1] + $write(get_object_vars($value)),
        is_array($value) => array_map($write, $value),
        default => $value,
    };
};

$record = static function (Closure $draw, string $path, int $count, int $chunk, array $args): void {
    for ($done = 0; $done < $count; $done += $chunk) {
        $drawn = [];
        for ($left = min($chunk, $count - $done); $left > 0; $left--) {
            $drawn[] = $draw(...$args);
        }
        file_put_contents($path, is_int($drawn[0]) ? pack('q*', ...$drawn) : implode("\n", $drawn) . "\n", FILE_APPEND);
    }
};

$find = static function (?object $target, string $call) use (&$find, $camel, $record): Closure {
    return match (true) {
        $call === 'record' => static fn ($path, $count, $chunk, $call, $args)
            => $record($find($target, $call), $path, $count, $chunk, $args),
        $call === 'text' => static fn () => (string) $target,
        $call === 'fresh_id' => static fn () => (new IdGenerator())->nextId(),
        str_contains($call, '.') => ('Uniflake\\' . str_replace('.', '::', ucfirst($camel($call))))(...),
        $call[0] < 'a' => static fn (...$args) => new ("Uniflake\\$call")(...$args),
        default => [$target ?? Uniflake::class, $camel($call)](...),
    };
};

while (($line = fgets(STDIN)) !== false) {
    ['on' => $on, 'call' => $call, 'args' => $args, 'options' => $options] = $read(json_decode($line, true));
    try {
        $named = array_combine(array_map($camel, array_keys($options)), $options);
        $reply = ['value' => $write($find($on, $call)(...$args, ...$named))];
    } catch (UniflakeException $error) {
        $reply = ['kind' => $error->kind, 'message' => $error->getMessage()];
    }
    echo json_encode($reply, JSON_THROW_ON_ERROR), "\n";
}
