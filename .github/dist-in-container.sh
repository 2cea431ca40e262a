#!/bin/sh
# Runs scripts/dist in a bare Alpine or AlmaLinux 8 container.
set -eu

download() {
    curl --proto '=https' --location --silent --show-error --fail "$1"
}

if command -v apk; then
    apk add build-base composer curl git nodejs npm patchelf php83 php83-ffi php83-phar php83-zip pkgconf python3
    python=python3
else
    dnf -y module enable nodejs:20 php:8.2
    dnf -y install gcc git nodejs npm php-cli php-ffi php-mbstring php-pecl-zip pkgconf-pkg-config python3.12 unzip
    # AlmaLinux has no package of Composer.
    download https://getcomposer.org/download/latest-stable/composer.phar >/usr/local/bin/composer
    chmod +x /usr/local/bin/composer
    python=python3.12
fi
download https://sh.rustup.rs | sh -s -- -y --profile minimal
export PATH="$HOME/.cargo/bin:$PATH"
git config --global --add safe.directory "$PWD"

$python -m venv build/venv
build/venv/bin/pip install maturin pytest pytest-timeout
exec scripts/dist
