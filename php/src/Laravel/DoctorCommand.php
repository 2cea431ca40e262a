<?php

declare(strict_types=1);

namespace Uniflake\Laravel;

use Illuminate\Console\Command;
use Illuminate\Contracts\Config\Repository;
use Symfony\Component\Process\Process;
use Uniflake\Internal\Database;
use Uniflake\Internal\Defaults;
use Uniflake\Internal\Settings;

/**
 * `php artisan uniflake:doctor` runs the command's doctor with the application's settings.
 *
 * @internal
 */
final class DoctorCommand extends Command
{
    protected $signature = 'uniflake:doctor {--json : Print JSON}';
    protected $description = 'Say how far IDs are assured to be unique here, and what to fix';

    public function handle(Repository $config): int
    {
        $command = [PHP_BINARY, dirname(__DIR__, 2) . '/bin/uniflake'];
        // Other users can read a process's arguments, and a store's URL may hold a password.
        $variables = Settings::asVariables($config->get('uniflake', []));
        $variables[Database::VARIABLE] = (Defaults::$database)();
        $doctor = new Process([...$command, 'doctor', ...($this->option('json') ? ['--json'] : [])], env: $variables);
        return $doctor->setTimeout(null)->run(function (string $stream, string $text): void {
            $output = $stream === Process::ERR ? $this->output->getErrorStyle() : $this->output;
            $output->write($text, false, $output::OUTPUT_RAW);
        });
    }
}
