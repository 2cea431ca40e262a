<?php

declare(strict_types=1);

namespace Uniflake\Symfony;

use Symfony\Component\Serializer\Exception\NotNormalizableValueException;
use Symfony\Component\Serializer\Normalizer\AbstractNormalizer;
use Symfony\Component\Serializer\Normalizer\DenormalizerInterface;
use Symfony\Component\Serializer\Normalizer\NormalizerAwareInterface;
use Symfony\Component\Serializer\Normalizer\NormalizerAwareTrait;
use Symfony\Component\Serializer\Normalizer\NormalizerInterface;

/**
 * Shows an entity's ID as a public ID if its class has a prefix. With `snowflake_key` in the context, it writes and
 * reads the key in place of the whole entity.
 *
 * @internal
 */
final class EntityNormalizer implements NormalizerInterface, DenormalizerInterface, NormalizerAwareInterface
{
    use NormalizerAwareTrait;

    private const AS_KEY = 'snowflake_key';
    /** The callbacks that this class has put in the context, by field. */
    private const ADDED = 'snowflake_callbacks';

    public function __construct(private readonly EntityKeys $keys)
    {
    }

    /** @return array<string, bool> */
    public function getSupportedTypes(?string $format): array
    {
        return ['object' => false];
    }

    /** @param array<string, mixed> $context */
    public function supportsNormalization(mixed $data, ?string $format = null, array $context = []): bool
    {
        $asKey = $context[self::AS_KEY] ?? false;
        if (!is_object($data) || !($asKey || $this->keys->publicIdsOf($data::class))) {
            return false;
        }
        $field = $this->keys->idField($data::class);
        return $field !== null && ($asKey || !self::hasCallback($context, $field));
    }

    /**
     * A callback leaves groups, names and every other field to the application's normalizers.
     *
     * @param array<string, mixed> $context
     * @return array<mixed>|\ArrayObject<array-key, mixed>|scalar|null
     */
    public function normalize(
        mixed $data,
        ?string $format = null,
        array $context = [],
    ): array|string|int|float|bool|\ArrayObject|null {
        if ($context[self::AS_KEY] ?? false) {
            return $this->keys->keyOf($data);
        }
        $field = $this->keys->idField($data::class);
        $theirs = $context[AbstractNormalizer::CALLBACKS][$field] ?? null;
        // Nested objects inherit the context, so the callback asks whose field it has.
        $ours = function (mixed $value, object $owner, mixed ...$rest) use ($field, $theirs): mixed {
            if ($value !== null && $this->keys->idField($owner::class) === $field) {
                $value = $this->keys->encode($owner::class, $value);
            }
            return $theirs === null ? $value : $theirs($value, $owner, ...$rest);
        };
        $context[AbstractNormalizer::CALLBACKS][$field] = $context[self::ADDED][$field] = $ours;
        return $this->normalizer->normalize($data, $format, $context);
    }

    /** @param array<string, mixed> $context */
    public function supportsDenormalization(
        mixed $data,
        string $type,
        ?string $format = null,
        array $context = [],
    ): bool {
        return ($context[self::AS_KEY] ?? false) && $this->keys->idField($type) !== null;
    }

    /** @param array<string, mixed> $context */
    public function denormalize(mixed $data, string $type, ?string $format = null, array $context = []): object
    {
        return $this->keys->find($type, $data) ?? throw NotNormalizableValueException::createForUnexpectedDataType(
            'This value is not the ID of a record that exists.',
            $data,
            ['string'],
            $context['deserialization_path'] ?? null,
            true,
        );
    }

    /** @param array<string, mixed> $context */
    private static function hasCallback(array $context, string $field): bool
    {
        return ($context[self::ADDED][$field] ?? false) === ($context[AbstractNormalizer::CALLBACKS][$field] ?? null);
    }
}
