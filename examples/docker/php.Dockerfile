# A PHP application that has required the zip of `make dist` from its folder `packages`.
# Run it with UNIFLAKE_STORE and UNIFLAKE_POOL, unless Laravel or Symfony gives it a database.
# This image's php-fpm passes the container's variables on to its workers.
FROM php:8.4-fpm

# uniflake needs the FFI extension, and Composer needs the zip extension to read the folder.
RUN apt-get update && apt-get install -y --no-install-recommends libffi-dev libzip-dev unzip \
    && rm -rf /var/lib/apt/lists/* \
    && docker-php-ext-install ffi zip \
    && echo 'ffi.enable=true' > "$PHP_INI_DIR/conf.d/uniflake.ini"
COPY --from=composer:2 /usr/bin/composer /usr/local/bin/

WORKDIR /var/www/html
COPY . .
RUN composer install --no-dev --no-interaction

# Plain `docker run` shows no sign of replicas, so this refuses a random node there too.
ENV UNIFLAKE_STRICT=true
