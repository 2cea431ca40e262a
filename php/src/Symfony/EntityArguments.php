<?php

declare(strict_types=1);

namespace Uniflake\Symfony;

use Symfony\Component\HttpKernel\Event\ControllerEvent;
use Symfony\Component\HttpKernel\Exception\NotFoundHttpException;

/**
 * Finds the entity for a controller's `Order $order` by the key in the route's `{order}` or `{id}`.
 *
 * It is a listener because Symfony 5.4 and 7 have no interface for value resolvers in common. Symfony's own
 * resolver passes over an argument that is already an object.
 *
 * @internal
 */
final class EntityArguments
{
    public function __construct(private readonly EntityKeys $keys)
    {
    }

    public function __invoke(ControllerEvent $event): void
    {
        $route = $event->getRequest()->attributes;
        foreach ((new \ReflectionFunction($event->getController()(...)))->getParameters() as $parameter) {
            $type = $parameter->getType();
            // An attribute, such as MapEntity or CurrentUser, says that the argument comes from elsewhere.
            if (!$type instanceof \ReflectionNamedType || $parameter->getAttributes()) {
                continue;
            }
            [$name, $class] = [$parameter->name, $type->getName()];
            $given = $route->get($name, $route->get('id'));
            $isGiven = is_scalar($given) || is_array($route->get($name));
            if (!$isGiven || ($idField = $this->keys->idField($class)) === null) {
                continue;
            }
            // Symfony's resolver looks for {name:order} by that field, and for several placeholders by an array.
            $field = array_search($name, $route->get('_route_mapping', []), true) ?: $idField;
            $route->set($name, match (true) {
                is_array($given) => $this->withIds($class, $given),
                $field !== $idField => $this->withIds($class, [$field => $given])[$field],
                // Even a nullable argument gives a 404, or Symfony's resolver would go on to accept a plain ID.
                default => $this->keys->find($class, $given) ?? throw self::notFound($class),
            });
        }
    }

    /**
     * @param array<mixed> $criteria Values by field.
     * @return array<mixed> The same, with an ID in place of each key.
     */
    private function withIds(string $class, array $criteria): array
    {
        foreach (array_filter($criteria, is_scalar(...)) as $field => $key) {
            if ($owner = $this->keys->classOfIdsIn($class, (string) $field)) {
                $criteria[$field] = $this->keys->decode($owner, $key) ?? throw self::notFound($owner);
            }
        }
        return $criteria;
    }

    private static function notFound(string $class): NotFoundHttpException
    {
        return new NotFoundHttpException("No $class has this key.");
    }
}
