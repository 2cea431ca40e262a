<?php

declare(strict_types=1);

namespace Uniflake\Symfony\DependencyInjection;

use Symfony\Component\Config\Definition\Exception\InvalidConfigurationException;
use Symfony\Component\Console\Command\Command;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Extension\Extension;
use Symfony\Component\DependencyInjection\Reference;
use Symfony\Component\Form\AbstractTypeExtension;
use Symfony\Component\HttpKernel\KernelEvents;
use Symfony\Component\Serializer\Serializer;
use Symfony\Component\Validator\ConstraintValidator;
use Uniflake\IdGenerator;
use Uniflake\IdGeneratorInterface;
use Uniflake\Internal\Defaults;
use Uniflake\Symfony\ConsoleCommand;
use Uniflake\Symfony\EntityArguments;
use Uniflake\Symfony\EntityKeys;
use Uniflake\Symfony\EntityNormalizer;
use Uniflake\Symfony\Form\EntityTypeExtension;
use Uniflake\Symfony\Validator\SnowflakeValidator;

/**
 * Defines the bundle's services, without loading the library.
 *
 * @internal
 */
final class UniflakeExtension extends Extension
{
    /** @param array<array<string, mixed>> $configs */
    public function load(#[\SensitiveParameter] array $configs, ContainerBuilder $container): void
    {
        $settings = $this->processConfiguration(new Configuration(), $configs);
        ['keys' => $keys, 'prefixes' => $prefixes] = $settings['public_ids'] ?? ['keys' => [], 'prefixes' => []];
        unset($settings['public_ids']);
        self::checkPublicIds($keys, array_keys($prefixes), $container);

        $optional = static fn (string $id) => new Reference($id, ContainerBuilder::NULL_ON_INVALID_REFERENCE);
        $container->register(Startup::class)
            ->setArguments([$settings, $optional('logger'), '%kernel.environment%'])
            ->addTag('kernel.event_listener', ['event' => 'console.terminate', 'method' => 'afterCommand'])
            ->addTag('monolog.logger', ['channel' => 'uniflake'])
            ->setPublic(true);
        $container->register(IdGenerator::class)->setFactory([Defaults::class, 'generator']);
        $container->setAlias(IdGeneratorInterface::class, IdGenerator::class);
        $container->register(EntityKeys::class)->setArguments([$optional('doctrine'), $prefixes, $keys]);

        $add = static fn (string $id) => $container->register($id)->addArgument(new Reference(EntityKeys::class));
        // SensioFrameworkExtraBundle converts parameters at priority 0.
        $add(EntityArguments::class)
            ->addTag('kernel.event_listener', ['event' => KernelEvents::CONTROLLER, 'priority' => 1]);
        if (class_exists(Serializer::class)) {
            $add(EntityNormalizer::class)->addTag('serializer.normalizer', ['priority' => 100]);
        }
        if (class_exists(ConstraintValidator::class)) {
            $add(SnowflakeValidator::class)->addTag('validator.constraint_validator');
        }
        if (class_exists(AbstractTypeExtension::class)) {
            $add(EntityTypeExtension::class)->addTag('form.type_extension');
        }
        foreach (class_exists(Command::class) ? ConsoleCommand::DESCRIPTIONS : [] as $name => $description) {
            $container->register("uniflake.command.$name", ConsoleCommand::class)
                ->setArguments([$name, $settings])
                ->addTag('console.command', ['command' => "uniflake:$name", 'description' => $description]);
        }
    }

    /**
     * @param array<mixed> $keys
     * @param list<int|string> $classes
     */
    private static function checkPublicIds(
        #[\SensitiveParameter] array $keys,
        array $classes,
        ContainerBuilder $container,
    ): void {
        foreach ($keys as $key) {
            if ($container->resolveEnvPlaceholders($key) === $key) {
                throw new InvalidConfigurationException(
                    'Give each of uniflake.public_ids.keys as "%env(NAME)%", or it is written into the cache.',
                );
            }
        }
        // A misspelt class would show its plain IDs.
        foreach ($classes as $class) {
            if ($container->getReflectionClass((string) $class)?->name !== $class) {
                throw new InvalidConfigurationException("In uniflake.public_ids.prefixes, no class is named $class.");
            }
        }
    }
}
