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
            $key = $route->get($parameter->name, $route->get('id'));
            // An attribute, such as MapEntity or CurrentUser, says that the argument comes from elsewhere.
            if (!is_scalar($key) || !$type instanceof \ReflectionNamedType || $parameter->getAttributes()) {
                continue;
            }
            $class = $type->getName();
            $field = $this->keys->idField($class);
            // So does a placeholder such as {slug:order}.
            if ($field === null || ($route->get('_route_mapping')[$parameter->name] ?? $field) !== $field) {
                continue;
            }
            // Even a nullable argument gives a 404, or Symfony's resolver would go on to accept a plain ID.
            $entity = $this->keys->find($class, $key) ?? throw new NotFoundHttpException("No $class has this key.");
            $route->set($parameter->name, $entity);
        }
    }
}
