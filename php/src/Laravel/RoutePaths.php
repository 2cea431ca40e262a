<?php

declare(strict_types=1);

namespace Uniflake\Laravel;

use Illuminate\Database\Eloquent\Model;
use Illuminate\Routing\Route;
use Illuminate\Routing\UrlGenerator;
use Illuminate\Support\Reflector;
use Illuminate\Support\Str;

/**
 * For a route such as `/orders/{order:id}`, Laravel writes the attribute into a URL, and not getRouteKey().
 * This puts the public ID in its place.
 *
 * @internal
 */
final class RoutePaths
{
    public static function register(UrlGenerator $urls): void
    {
        $next = $urls->pathFormatter();
        $urls->formatPathUsing(static fn ($path, $route = null) => $next(self::format($path, $route), $route));
    }

    private static function format(string $path, ?Route $route): string
    {
        foreach ($route?->bindingFields() ? $route->signatureParameters(['subClass' => Model::class]) : [] as $bound) {
            $name = $route->bindingFieldFor($bound->name) ? $bound->name : Str::snake($bound->name);
            [$column, $model] = [$route->bindingFieldFor($name), Reflector::getParameterClassName($bound)];
            $class = $column && Columns::hasTrait($model) ? Columns::target(new $model(), $column) : null;
            $parts = preg_split("/\\{{$name}\\??\\}/", $route->uri());
            if (Columns::prefix($class) !== null && count($parts) > 1) {
                // The ID is the first number after whatever the route has before this parameter.
                $before = implode('.*?', array_map(preg_quote(...), preg_split('/\{.*?\}/', $parts[0])));
                $show = static fn (array $id): string => ModelKeys::instance()->show($id[0], $class);
                $path = preg_replace_callback("#^/$before\\K\\b\\d+\\b#", $show, $path);
            }
        }
        return $path;
    }
}
