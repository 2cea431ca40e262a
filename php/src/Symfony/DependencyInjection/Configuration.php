<?php

declare(strict_types=1);

namespace Uniflake\Symfony\DependencyInjection;

use Symfony\Component\Config\Definition\Builder\TreeBuilder;
use Symfony\Component\Config\Definition\ConfigurationInterface;
use Uniflake\Internal\Variables;

/**
 * What may stand under `uniflake`. The library checks the settings' values when it first needs them.
 *
 * @internal
 */
final class Configuration implements ConfigurationInterface
{
    public function getConfigTreeBuilder(): TreeBuilder
    {
        $tree = new TreeBuilder('uniflake');
        $options = $tree->getRootNode()->children();
        foreach (Variables::NAMES as $variable) {
            if (str_starts_with($variable, 'UNIFLAKE_') && !in_array($variable, Variables::INTERNAL, true)) {
                $options->variableNode(strtolower(substr($variable, strlen('UNIFLAKE_'))))->info("As $variable.");
            }
        }

        $public = $options->arrayNode('public_ids')->children();
        $public->arrayNode('keys')
            ->info('Each is "%env(NAME)%". The last encodes and all of them decode, so only ever append one.')
            ->isRequired()->requiresAtLeastOneElement()->scalarPrototype();
        $public->arrayNode('prefixes')
            ->info('The prefix of each entity class whose IDs are public in URLs and JSON.')
            ->useAttributeAsKey('class')->scalarPrototype()->cannotBeEmpty();
        return $tree;
    }
}
