<?php

declare(strict_types=1);

namespace Uniflake\Symfony;

use Symfony\Component\Console\Command\Command;
use Symfony\Component\Console\Input\InputArgument;
use Symfony\Component\Console\Input\InputInterface;
use Symfony\Component\Console\Input\InputOption;
use Symfony\Component\Console\Output\ConsoleOutputInterface;
use Symfony\Component\Console\Output\OutputInterface;
use Uniflake\Internal\Database;
use Uniflake\Internal\Defaults;
use Uniflake\Internal\Settings;

/**
 * Runs a subcommand of `uniflake` with the application's settings and database. Laravel uses this class too, since
 * artisan is built on Symfony's console.
 *
 * @internal
 */
final class ConsoleCommand extends Command
{
    public const DESCRIPTIONS = [
        'doctor' => 'Say how far IDs are assured to be unique here, and what to fix',
        'convert' => 'Print the SQL that lets a table with an automatic key take snowflakes',
    ];

    /** @param array<string, mixed> $settings */
    public function __construct(
        private readonly string $subcommand,
        #[\SensitiveParameter] private readonly array $settings,
    ) {
        parent::__construct("uniflake:$subcommand");
        $this->setDescription(self::DESCRIPTIONS[$subcommand]);
        $this->addOption('json', null, InputOption::VALUE_NONE, 'Print JSON');
        if ($subcommand === 'convert') {
            $this->addArgument('table', InputArgument::REQUIRED, 'A table in the default database');
        }
    }

    protected function execute(InputInterface $input, OutputInterface $output): int
    {
        $command = [PHP_BINARY, dirname(__DIR__, 2) . '/bin/uniflake', $this->subcommand];
        $command = $input->getOption('json') ? [...$command, '--json'] : $command;
        $command = $input->hasArgument('table') ? [...$command, '--', $input->getArgument('table')] : $command;
        $process = proc_open($command, [1 => ['pipe', 'w'], 2 => ['pipe', 'w']], $pipes, null, $this->environment());
        $errors = $output instanceof ConsoleOutputInterface ? $output->getErrorOutput() : $output;
        $output->write(stream_get_contents($pipes[1]), false, $output::OUTPUT_RAW);
        $errors->write(stream_get_contents($pipes[2]), false, $output::OUTPUT_RAW);
        return proc_close($process);
    }

    /**
     * The settings go in variables, because other users can read a process's arguments, and a URL may hold a password.
     *
     * @return list<string> As NAME=VALUE, since PHP would leave out a name whose value is empty.
     */
    private function environment(): array
    {
        $given = Settings::asVariables($this->settings);
        // What Dotenv has loaded is only in $_SERVER and $_ENV.
        $inherited = array_filter($_SERVER + $_ENV + getenv(), is_string(...));
        if (($given['UNIFLAKE_NODE'] ?? '') . ($given['UNIFLAKE_STORE'] ?? '') !== '') {
            unset($inherited['UNIFLAKE_NODE'], $inherited['UNIFLAKE_STORE']);
        }
        $variables = [Database::VARIABLE => Defaults::$database?->__invoke() ?? ''] + $given + $inherited;
        return array_map(static fn (int|string $name): string => "$name=$variables[$name]", array_keys($variables));
    }
}
