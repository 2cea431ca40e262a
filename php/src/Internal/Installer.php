<?php

declare(strict_types=1);

namespace Uniflake\Internal;

/**
 * vendor/bin/uniflake-install: puts the shared library in place, and says how to set php-fpm up.
 *
 * @internal
 */
final class Installer
{
    private const USAGE = <<<'TEXT'
        Usage: uniflake-install [FILE]

        Prints how to set php-fpm and Apache up. If the package has no prebuilt library for this
        machine, it first builds one with Cargo.
        FILE takes the place of the build: a release's C archive (.tar.gz), or the library itself.

        TEXT;

    /** @param list<string> $arguments */
    public static function main(array $arguments): int
    {
        if (count($arguments) > 1 || str_starts_with($arguments[0] ?? '', '-')) {
            $isHelp = in_array($arguments[0], ['-h', '--help'], true);
            fwrite($isHelp ? STDOUT : STDERR, self::USAGE);
            return $isHelp ? 0 : 2;
        }
        set_error_handler(static fn (int $level, string $message) => throw new \ErrorException($message));
        try {
            if ($arguments) {
                self::place(self::find($arguments[0]));
            } elseif (!self::usePrebuilt()) {
                self::buildAndPlace();
            }
            echo self::advice();
            return 0;
        } catch (\Exception $failure) {
            fwrite(STDERR, "uniflake-install: {$failure->getMessage()}\n");
            return 1;
        }
    }

    private static function root(): string
    {
        return dirname(__DIR__, 3);
    }

    /** Whether the package came with a library that loads here. */
    private static function usePrebuilt(): bool
    {
        // A library that was placed earlier would hide the prebuilt one, so it is replaced.
        $isHidden = is_file(Library::DIRECTORY . '/' . Library::fileName());
        foreach (Library::prebuilt() as $library) {
            try {
                Library::open($library, Library::declarations());
            } catch (\FFI\Exception) {
                continue;
            }
            if ($isHidden) {
                self::place($library);
            }
            return true;
        }
        return false;
    }

    /** A build takes hundreds of megabytes, which are kept only in a directory that the user chose. */
    private static function buildAndPlace(): void
    {
        if ($chosen = getenv('CARGO_TARGET_DIR')) {
            self::place(self::build($chosen));
            return;
        }
        $temporary = sys_get_temp_dir() . '/uniflake-build-' . bin2hex(random_bytes(8));
        mkdir($temporary, 0700);
        try {
            self::place(self::build($temporary));
        } finally {
            self::remove($temporary);
        }
    }

    private static function remove(string $directory): void
    {
        foreach (new \FilesystemIterator($directory) as $path => $entry) {
            $entry->isDir() && !$entry->isLink() ? self::remove($path) : unlink($path);
        }
        rmdir($directory);
    }

    private static function build(string $targetDirectory): string
    {
        $command = 'cargo build --release --locked -p uniflake-c --message-format=json-render-diagnostics';
        $variables = ['CARGO_TARGET_DIR' => $targetDirectory] + getenv();
        $cargo = proc_open($command, [1 => ['pipe', 'w']], $pipes, self::root(), $variables);
        $built = [];
        while (($line = fgets($pipes[1])) !== false) {
            array_push($built, ...json_decode($line, true)['filenames'] ?? []);
        }
        $built = array_filter($built, static fn (string $path): bool => basename($path) === Library::fileName());
        if (proc_close($cargo) !== 0 || !$built) {
            throw new \RuntimeException(
                "the build failed. It needs Rust (https://rustup.rs); without that, give a release's C archive",
            );
        }
        return reset($built);
    }

    private static function find(string $file): string
    {
        if (!is_file($file)) {
            throw new \RuntimeException("there is no file $file");
        }
        // A browser may have saved it as "name.tar (1).gz", or as "name.tar".
        if (!str_contains(basename($file), '.tar')) {
            return $file;
        }
        try {
            $archive = new \PharData($file);
        } catch (\UnexpectedValueException $cause) {
            throw new \RuntimeException("cannot read the archive $file; download it again ({$cause->getMessage()})");
        }
        foreach (new \RecursiveIteratorIterator($archive) as $entry) {
            if ($entry->getFilename() === Library::fileName()) {
                return $entry->getPathname();
            }
        }
        throw new \RuntimeException("$file holds no " . Library::fileName() . '; is it for this platform?');
    }

    /** A library that does not load replaces nothing. */
    private static function place(string $source): void
    {
        if (!is_dir(Library::DIRECTORY)) {
            mkdir(Library::DIRECTORY);
        }
        $library = realpath(Library::DIRECTORY) . DIRECTORY_SEPARATOR . Library::fileName();
        $draft = "$library.new";
        copy($source, $draft);
        try {
            Library::open($draft, Library::declarations());
        } catch (\FFI\Exception | \RuntimeException $cause) {
            unlink($draft);
            throw new \RuntimeException("cannot use $source on this machine: {$cause->getMessage()}");
        }
        // A rename leaves running workers their old copy.
        rename($draft, $library);
    }

    private static function advice(): string
    {
        $advice = <<<'TEXT'
            uniflake is ready for PHP's command line. For a web server, put this line in its php.ini and restart it:

            ffi.enable=true

            TEXT;
        // Windows has neither php-fpm nor preloading.
        return PHP_OS_FAMILY === 'Windows' ? $advice : $advice . <<<'TEXT'

            To allow FFI in only one php-fpm pool, put php_admin_value[ffi.enable] = true in that pool's file instead.
            If your host allows neither, docs/php.md in uniflake's manual shows how to use opcache.preload.

            Laravel and Symfony need no setting. php-fpm clears the environment, so others need clear_env = no.

            TEXT;
    }
}
