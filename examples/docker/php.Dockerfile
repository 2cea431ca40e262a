# A PHP application that has required the release's zip from its folder `packages`. This file has never been built.
# Run it with UNIFLAKE_STORE, or with a UNIFLAKE_NODE that no other container has. This image's php-fpm passes the
# container's variables on to its workers.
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

# With neither setting, the first ID is then an error and not a warning.
ENV UNIFLAKE_STRICT=true
