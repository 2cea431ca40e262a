<?php

declare(strict_types=1);

namespace Uniflake\Laravel;

use Illuminate\Container\Container;
use Illuminate\Database\Eloquent\Model;
use Illuminate\Http\Resources\JsonApi\JsonApiResource;
use Uniflake\ConfigException;
use Uniflake\Internal\Keys;
use Uniflake\Internal\Settings;
use Uniflake\InvalidInputException;
use Uniflake\PublicIds;

/**
 * Converts a model's keys between how they are stored and how they are shown. The application has one.
 *
 * @internal
 */
final class ModelKeys
{
    /** Above this, JavaScript rounds a number. */
    private const MAX_SAFE_INTEGER = 2 ** 53 - 1;

    /** @var array<class-string, PublicIds|false> */
    private array $publicIds = [];

    /** Eloquent also runs without an application, and then the container is an empty one. */
    public static function instance(): self
    {
        $container = Container::getInstance();
        $container->singletonIf(self::class);
        return $container->make(self::class);
    }

    /** The key in a request's value, or null. A model with public IDs takes only those. */
    public function parse(mixed $value, ?string $class): ?int
    {
        return Keys::parse($value, $this->publicIdsOf($class));
    }

    /** The key to store for a value from the application, which may be plain or public. */
    public function toStored(mixed $value, ?string $class, string $column): int
    {
        return Keys::parse($value) ?? $this->parse($value, $class) ?? throw new InvalidInputException(
            "the " . get_debug_type($value) . " given for $column is not an ID" . ($class ? " of $class" : ''),
        );
    }

    /** A stored key as URLs and JSON show it. Any other value stays as it is. */
    public function show(mixed $value, ?string $class): mixed
    {
        $isKey = (is_int($value) || is_string($value)) && $value >= 0 && (string) (int) $value === (string) $value;
        return $isKey ? $this->publicIdsOf($class)?->encode((int) $value) ?? (string) $value : $value;
    }

    /** A stored value as an attribute gives it. It is a string if it is a key, or if JavaScript would round it. */
    public static function read(mixed $value, ?string $class): mixed
    {
        if (Columns::prefix($class) !== null && self::isReadByJsonApi()) {
            return self::instance()->show($value, $class);
        }
        return (is_int($value) && $class !== null) || self::isRounded($value) ? (string) $value : $value;
    }

    /**
     * @param array<string, mixed> $attributes Some of the model's, as Eloquent would put them in JSON.
     * @return array<string, mixed>
     */
    public function showAll(Model $model, array $attributes): array
    {
        foreach ($attributes as $column => $value) {
            $class = Columns::target($model, (string) $column);
            // A key may be selected under any name, so only a cast keeps a number that JavaScript would round.
            $mayBeKey = self::isRounded($value) && !$model->hasCast((string) $column);
            if ($mayBeKey && $column === 'laravel_through_key') {
                // hasManyThrough() leaves this behind. Nothing says whose key it is, or whether that is public.
                unset($attributes[$column]);
            } elseif ($class !== null || $mayBeKey || self::isLikelyKey((string) $column, $value)) {
                $attributes[$column] = $this->show($value, $class);
            }
        }
        return $attributes;
    }

    /** Whether a column that no relation declares is named like a key, and JavaScript would round its value. */
    public static function isLikelyKey(string $column, mixed $value): bool
    {
        return self::isRounded($value) && preg_match('/(^id|_id|_by)$/', $column);
    }

    public function publicIdsOf(?string $class): ?PublicIds
    {
        return $class === null ? null : (($this->publicIds[$class] ??= $this->openPublicIds($class)) ?: null);
    }

    private static function isRounded(mixed $value): bool
    {
        return is_int($value) && $value > self::MAX_SAFE_INTEGER;
    }

    private function openPublicIds(string $class): PublicIds|false
    {
        $prefix = Columns::prefix($class);
        if ($prefix === null) {
            return false;
        }
        $keys = Container::getInstance()->make('config')->get('uniflake.' . Settings::PUBLIC_ID_KEYS)
            ?: throw new ConfigException("$class has public IDs, which need a key; set UNIFLAKE_PUBLIC_ID_KEYS");
        try {
            return new PublicIds($prefix, is_string($keys) ? array_map(trim(...), explode(',', $keys)) : $keys);
        } catch (InvalidInputException $cause) {
            $message = "the public IDs of $class cannot be made from its prefix and UNIFLAKE_PUBLIC_ID_KEYS";
            throw new ConfigException("$message: {$cause->getMessage()}", $cause);
        }
    }

    /**
     * A JSON:API resource sends getKey() and the attributes that it lists straight to the client, and gives a model
     * no way to change them. So only the call stack can tell that read from the application's, which must stay plain.
     */
    private static function isReadByJsonApi(): bool
    {
        $frames = class_exists(JsonApiResource::class, false) ? debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS, 14) : [];
        foreach ($frames as $at => $frame) {
            if ($at > 0 && $frames[$at - 1]['function'] === 'getAttribute' && $frame['function'] !== 'getAttribute') {
                return str_contains($frame['file'] ?? '', '/Http/Resources/JsonApi/');
            }
        }
        return false;
    }
}
